#pragma once

#include <atomic>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {

// Recognises a connection that does nothing but retry a request for which there is no memory.
// Reading each try would take the CPU from the uploads that can finish, so the next try is paused.
// A connection that has two calls at once is never paused, since either may be a small one.
// Thread-safe.
class RetryTracker {
 public:
  struct Call {
    // Holding the pointer keeps a new connection from getting a closed one's address.
    std::shared_ptr<const void> connection;
    // These two are only compared.
    const void* method = nullptr;
    const void* id = nullptr;
  };

  struct Terms {
    // The longest that the call may be left unread.
    Seconds pause{0};
    // How many times the usual time its upload gets. Slow uploads that wait for each other would
    // otherwise drop each other for ever.
    double patience = 1;
  };

  // Whether this error ends a call for the sake of other calls' memory.
  static bool IsRefusal(const absl::Status& status);

  // While this is true, only End has to be called, and only for a refusal.
  bool empty() const { return empty_.load(std::memory_order_relaxed); }

  Terms Begin(const Call& call, Clock::time_point now);
  void End(const Call& call, const absl::Status& status, Clock::time_point now);
  // Whether no other call has begun on the connection since this one.
  bool IsAlone(const Call& call) const;

  // Forgets the connections that have not tried again.
  void Sweep(Clock::time_point now);

 private:
  // Of refusals in a row, with no other call between them.
  struct Record {
    const void* method = nullptr;
    Clock::time_point first;
    Clock::time_point last;
    int refusals = 0;
    double patience = 1;
    // Null between tries.
    const void* current = nullptr;
  };

  mutable Mutex mutex_;
  absl::flat_hash_map<std::shared_ptr<const void>, Record> records_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> empty_ = true;
};

}  // namespace launchgate
