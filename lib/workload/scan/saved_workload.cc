#include "lib/workload/scan/saved_workload.h"

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "google/protobuf/json/json.h"
#include "launchgate/scan.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/validate.h"

namespace launchgate {
namespace {

constexpr uint32_t kFormatVersion = 1;

// The file may have been edited, and its text is printed.
void MakePrintable(google::protobuf::Message* message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& fields = *message->GetReflection();
  std::vector<const Field*> present;
  fields.ListFields(*message, &present);
  for (const Field* field : present) {
    const int count = field->is_repeated() ? fields.FieldSize(*message, field) : 0;
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
      if (!field->is_repeated()) MakePrintable(fields.MutableMessage(message, field));
      for (int i = 0; i < count; ++i)
        MakePrintable(fields.MutableRepeatedMessage(message, field, i));
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      if (!field->is_repeated()) {
        fields.SetString(message, field, Printable(fields.GetString(*message, field)));
      }
      for (int i = 0; i < count; ++i) {
        fields.SetRepeatedString(message, field, i,
                                 Printable(fields.GetRepeatedString(*message, field, i)));
      }
    }
  }
}

}  // namespace

bool IsSavedWorkload(std::string_view json) {
  // An editor may have put the keys in either order.
  const auto has = [json](std::string_view key) { return absl::StrContains(json, key); };
  return has(R"("launchgate_workload_version")") ||
         (has(R"("workload")") && (has(R"("parts")") || has(R"("kernel_figures")")));
}

absl::StatusOr<v1::Workload> ParseSavedWorkload(std::string_view json) {
  json = absl::StripPrefix(json, kByteOrderMark);
  v1::SavedWorkload saved;
  const absl::Status parsed = google::protobuf::json::JsonStringToMessage(json, &saved);
  // A later version's fields are unknown here, and its number says more than their names.
  if (!parsed.ok()) {
    google::protobuf::json::JsonStringToMessage(json, &saved, {.ignore_unknown_fields = true})
        .IgnoreError();
  }
  const uint32_t version = saved.launchgate_workload_version();
  if (version != kFormatVersion && (parsed.ok() || version != 0)) {
    return absl::InvalidArgumentError(absl::StrCat("the saved workload has format version ",
                                                   version, ", and this launchgate reads version ",
                                                   kFormatVersion));
  }
  if (!parsed.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the saved workload is damaged: ", Printable(parsed.message(), 300)));
  }
  MakePrintable(&saved);
  ABSL_RETURN_IF_ERROR(ValidateWorkload(saved.workload()));
  return std::move(*saved.mutable_workload());
}

absl::Status SaveWorkload(const v1::Workload& workload, const std::string& path) {
  ABSL_RETURN_IF_ERROR(ValidateWorkload(workload));
  v1::SavedWorkload saved;
  saved.set_launchgate_workload_version(kFormatVersion);
  *saved.mutable_workload() = workload;
  return WriteOutputFile(path, ToJson(saved) + "\n");
}

}  // namespace launchgate
