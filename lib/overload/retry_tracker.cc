#include "lib/overload/retry_tracker.h"

#include <algorithm>

#include "lib/api/errors.h"

namespace launchgate {
namespace {

// A caller may give up and go on to a small call, which looks like one more try. So a pause needs
// several refusals, and is short unless they have gone on for long.
constexpr int kRefusalsBeforePause = 3;
constexpr double kPauseOverTimeRefused = 4;
constexpr Seconds kLongestPause{60};
constexpr double kMostPatience = 32;
// The client libraries retry within 0.75 s, but a busy machine can be slow to encode the request.
constexpr Seconds kLongestTimeToRetry{5};

v1::Limit LimitOf(const absl::Status& status) {
  return status.ok() ? v1::LIMIT_UNSPECIFIED
                     : DetailsOf(status).value_or(v1::ErrorDetails()).limit();
}

}  // namespace

bool RetryTracker::IsRefusal(const absl::Status& status) {
  const v1::Limit limit = LimitOf(status);
  return limit == v1::LIMIT_CALL_MEMORY_BYTES || limit == v1::LIMIT_UPLOAD_TIMEOUT;
}

RetryTracker::Terms RetryTracker::Begin(const Call& call, Clock::time_point now) {
  const MutexLock lock(mutex_);
  const auto found = records_.find(call.connection);
  if (found == records_.end()) return {};
  Record& record = found->second;
  if (record.current != nullptr || record.method != call.method ||
      now - record.last > kLongestTimeToRetry) {
    records_.erase(found);
    return {};
  }
  record.current = call.id;
  if (record.refusals < kRefusalsBeforePause) return {.patience = record.patience};
  return {std::min<Seconds>(kPauseOverTimeRefused * (record.last - record.first), kLongestPause),
          record.patience};
}

void RetryTracker::End(const Call& call, const absl::Status& status, Clock::time_point now) {
  const MutexLock lock(mutex_);
  const auto before = records_.extract(call.connection);
  if (!IsRefusal(status)) return;
  const bool in_a_row = !before.empty() && before.mapped().current == call.id;
  Record& record = records_[call.connection] =
      in_a_row ? before.mapped() : Record{call.method, now};
  record.last = now;
  ++record.refusals;
  record.current = nullptr;
  if (LimitOf(status) == v1::LIMIT_UPLOAD_TIMEOUT) {
    record.patience = std::min(2 * record.patience, kMostPatience);
  }
  empty_ = false;
}

bool RetryTracker::IsAlone(const Call& call) const {
  const MutexLock lock(mutex_);
  const auto found = records_.find(call.connection);
  return found != records_.end() && found->second.current == call.id;
}

void RetryTracker::Sweep(Clock::time_point now) {
  const MutexLock lock(mutex_);
  absl::erase_if(records_, [now](const auto& entry) {
    return entry.second.current == nullptr && now - entry.second.last > kLongestTimeToRetry;
  });
  empty_ = records_.empty();
}

}  // namespace launchgate
