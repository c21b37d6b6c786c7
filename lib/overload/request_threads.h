#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "lib/base/mutex.h"
#include "lib/worker/quota.h"

namespace launchgate {

// Gives a thread of its own to each request that is heavy or has to wait, within a quota.
// Thread-safe.
class RequestThreads {
 public:
  explicit RequestThreads(uint64_t most) : quota_(v1::LIMIT_WAITING_REQUESTS, most, UINT64_MAX) {}
  // Waits for every thread.
  ~RequestThreads();

  // Runs `work` and then `finish` on a new thread. UNAVAILABLE where the quota has no room.
  absl::Status Start(const std::string& client, std::function<absl::Status()> work,
                     std::function<void(const absl::Status&)> finish);

 private:
  Mutex mutex_;
  CondVar thread_ended_;
  Quota quota_ ABSL_GUARDED_BY(mutex_);
  uint64_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace launchgate
