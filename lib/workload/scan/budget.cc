#include "lib/workload/scan/budget.h"

#include "absl/strings/str_cat.h"
#include "lib/base/arithmetic.h"
#include "lib/base/text.h"

namespace launchgate {

using absl::StrCat;

absl::Status Budget::AddEntries(uint64_t count) {
  if (entries_.fetch_add(count) + count <= limits_.entries) return status();
  return EndAtLimit(StrCat("there are over ", limits_.entries, " files"));
}

absl::Status Budget::Expand(uint64_t bytes) {
  const uint64_t most = std::min(limits_.expanded_bytes,
                                 SaturatingSum(limits_.free_expanded_bytes,
                                               SaturatingProduct(limits_.expansion, input_bytes_)));
  if (bytes <= most && expanded_bytes_.fetch_add(bytes) + bytes <= most) return status();
  return EndAtLimit(
      StrCat(HumanBytes(input_bytes_), " of files expand to over ", HumanBytes(most)));
}

absl::Status Budget::Keep(uint64_t bytes) {
  if (kept_bytes_.fetch_add(bytes) + bytes <= limits_.kept_bytes) return status();
  return EndAtLimit(StrCat("the names and facts take over ", HumanBytes(limits_.kept_bytes)));
}

absl::Status Budget::End(const absl::Status& error) {
  const MutexLock lock(mutex_);
  status_.Update(error);
  return status_;
}

absl::Status Budget::EndAtLimit(std::string_view what) {
  return End(absl::ResourceExhaustedError(StrCat(what, ", which is the limit of a scan")));
}

absl::Status Budget::status() {
  if (cancelled_ != nullptr && *cancelled_)
    return End(absl::CancelledError("the scan was cancelled"));
  const MutexLock lock(mutex_);
  return status_;
}

}  // namespace launchgate
