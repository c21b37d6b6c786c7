#include "lib/workload/scan/no_gpu_code.h"

#include "absl/strings/cord.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr std::string_view kReportPayload = "type.googleapis.com/launchgate.v1.CheckReport";

}  // namespace

absl::Status NoGpuCode(const std::string& message, const v1::Workload& found) {
  v1::CheckReport report;
  report.set_no_gpu_code(true);
  report.add_notes(Printable(message));
  report.mutable_notes()->MergeFrom(found.notes());
  *report.mutable_container_images() = found.container_images();
  absl::Status status = absl::OutOfRangeError(message);
  status.SetPayload(kReportPayload, report.SerializeAsCord());
  return status;
}

bool FoundNoGpuCode(const absl::Status& status) {
  return status.GetPayload(kReportPayload).has_value();
}

v1::CheckReport ReportOfNoGpuCode(const absl::Status& status) {
  v1::CheckReport report;
  std::ignore = report.ParseFromString(status.GetPayload(kReportPayload).value_or(absl::Cord()));
  return report;
}

}  // namespace launchgate
