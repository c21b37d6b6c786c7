#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "lib/api/rpcs.h"
#include "lib/base/time.h"

namespace launchgate {

inline constexpr std::string_view kWouldWaitPayload = "launchgate/would-wait";

inline absl::Status WouldWaitError() {
  absl::Status status = absl::AbortedError("the request needs a thread of its own");
  status.SetPayload(kWouldWaitPayload, {});
  return status;
}

inline bool IsWouldWait(const absl::Status& status) {
  return !status.ok() && status.GetPayload(kWouldWaitPayload).has_value();
}

// Who makes a request, and on what kind of thread.
struct Caller {
  // CANCELLED if the answer is no longer wanted.
  absl::Status CheckCancelled() const {
    return cancelled && cancelled() ? absl::CancelledError("the caller has gone")
                                    : absl::OkStatus();
  }

  // Waits until there is memory for an answer of about this size. Call it after any compile, and
  // before the answer is made.
  absl::Status ReserveAnswer(uint64_t bytes) const {
    if (bytes <= kSmallMessageBytes) return absl::OkStatus();
    if (!may_wait) return WouldWaitError();
    return reserve_answer ? reserve_answer(bytes) : absl::OkStatus();
  }

  // If false, a request that is heavy or would wait does nothing and fails with WouldWaitError().
  bool may_wait = true;
  // Whose share of the queue the request takes.
  std::string client;
  // From the caller's certificate. If it is set, the tenant that a request names is passed over.
  std::string authenticated_tenant;
  Clock::time_point deadline = Clock::time_point::max();
  // Keeps the request alive, so that a compile needs no copy of its module. May be null.
  std::shared_ptr<const void> request_owner;

  // Each of these may be empty.
  std::function<bool()> cancelled;
  // Whether large requests, anyone's, are being received.
  std::function<bool()> uploads_under_way;
  // Whether other requests wait for the memory that this one holds.
  std::function<bool()> is_in_the_way;
  std::function<absl::Status(uint64_t)> reserve_answer;

  // So that a request which starts again on a thread of its own is counted once.
  mutable bool cache_hits_counted = false;
};

}  // namespace launchgate
