#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "lib/base/time.h"

namespace launchgate {

// How often a wait looks whether it is still wanted.
inline constexpr std::chrono::milliseconds kCancelCheckInterval{50};

// Who makes a request, and on what kind of thread.
struct Caller {
  // CANCELLED if the answer is no longer wanted.
  absl::Status CheckCancelled() const {
    return cancelled && cancelled() ? absl::CancelledError("the caller has gone")
                                    : absl::OkStatus();
  }

  // If false, a request that would wait for a worker does nothing and fails with WouldWaitError().
  bool may_wait = true;
  // Whose share of the queue the request takes.
  std::string client;
  // May be empty.
  std::function<bool()> cancelled;
  Clock::time_point deadline = Clock::time_point::max();
  // Whether large requests, anyone's, are being received. May be empty.
  std::function<bool()> uploads_under_way;
};

inline constexpr std::string_view kWouldWaitPayload = "launchgate/would-wait";

inline absl::Status WouldWaitError() {
  absl::Status status = absl::AbortedError("the request would wait for a worker");
  status.SetPayload(kWouldWaitPayload, {});
  return status;
}

inline bool IsWouldWait(const absl::Status& status) {
  return !status.ok() && status.GetPayload(kWouldWaitPayload).has_value();
}

}  // namespace launchgate
