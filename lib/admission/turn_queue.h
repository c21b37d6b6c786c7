#pragma once

#include <deque>

#include "absl/functional/function_ref.h"
#include "lib/admission/caller.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {

// A lock that is given in the order asked, and that a waiter can give up on. Thread-safe.
class ABSL_LOCKABLE TurnQueue {
 public:
  enum class Place : uint8_t { kFront, kBack };

  // False if the deadline passes, or `cancelled` turns true, before the turn comes.
  bool TryLock(Place place, Clock::time_point deadline, absl::FunctionRef<bool()> cancelled)
      ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    const MutexLock lock(mutex_);
    const uint64_t ticket = ++last_ticket_;
    waiting_.insert(place == Place::kFront ? waiting_.begin() : waiting_.end(), ticket);
    while ((taken_ || waiting_.front() != ticket) && Clock::now() < deadline && !cancelled()) {
      changed_.wait_until(mutex_, std::min(deadline, After(kCancelCheckInterval)));
    }
    const bool got = !taken_ && waiting_.front() == ticket;
    taken_ = taken_ || got;
    std::erase(waiting_, ticket);
    if (!got) changed_.notify_all();
    return got;
  }

  // Waits at the front, for as long as it takes.
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    TryLock(Place::kFront, Clock::time_point::max(), [] { return false; });
  }

  void unlock() ABSL_UNLOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    taken_ = false;
    changed_.notify_all();
  }

 private:
  Mutex mutex_;
  CondVar changed_;
  std::deque<uint64_t> waiting_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  bool taken_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace launchgate
