#include "lib/admission/call_log.h"

#include "absl/log/log.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr uint64_t kLinesInMinute = 100;
constexpr size_t kLongestLine = 12 << 10;
constexpr int kRecentLaunchesLogged = 5;

// What an operator needs of it, with the evidence of a disagreement.
v1::TracedCall ForLog(v1::TracedCall call, const JobOwner& owner) {
  call.set_tenant(owner.tenant);
  call.set_job(owner.job);
  v1::Verdict& verdict = *call.mutable_verdict();
  verdict.clear_suggestion();
  verdict.clear_summary();
  verdict.clear_kernel();
  call.set_kernel_title(Printable(call.kernel_title(), 300));
  call.mutable_launch()->clear_kernel();
  if (call.has_diagnosis()) {
    auto& launches = *call.mutable_diagnosis()->mutable_launched_before();
    launches.erase(launches.begin() + std::min(launches.size(), kRecentLaunchesLogged),
                   launches.end());
    for (v1::RecentLaunch& launch : launches) {
      launch.set_kernel_title(Printable(launch.kernel_title(), 300));
      launch.mutable_launch()->clear_kernel();
    }
  }
  if (call.has_evidence()) call.mutable_evidence()->mutable_kernel()->clear_name();
  return call;
}

}  // namespace

bool CallLog::HasRoomForLine() {
  const MutexLock lock(mutex_);
  if (Clock::now() >= minute_end_) {
    minute_end_ = After(Seconds(60));
    lines_ = 0;
  }
  LOG_IF(WARNING, lines_ == kLinesInMinute) << "this minute's other traced calls are only counted";
  return lines_++ < kLinesInMinute;
}

void CallLog::Add(const v1::TracedCall& call, const JobOwner& owner) {
  const bool failed = !call.driver_error().empty();
  if (!failed && !call.has_evidence()) return;
  if (failed) {
    const auto& violations = call.verdict().violations();
    const bool has_code = !violations.empty() && v1::Code_IsValid(violations[0].code());
    stats_.traced_failures[has_code ? violations[0].code() : v1::CODE_UNSPECIFIED].Add();
  }
  if (call.has_evidence()) stats_.traced_disagreements.Add();
  if (!HasRoomForLine()) return;
  LOG(WARNING) << (call.has_evidence() ? "a verdict disagrees with a job's driver: "
                                       : "a job's call failed: ")
               << Printable(ToJson(ForLog(call, owner)), kLongestLine);
}

}  // namespace launchgate
