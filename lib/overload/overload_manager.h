#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "lib/overload/memory_budget.h"
#include "lib/overload/retry_tracker.h"
#include "lib/overload/transfers.h"

namespace launchgate {

// All that the daemon's calls share to stay within their memory, with the thread that reviews their
// transfers. Thread-safe.
class OverloadManager {
 public:
  struct Options {
    uint64_t memory_bytes = 0;
    // What the process may come to hold besides its calls, above its size when this is made.
    uint64_t cache_bytes = 0;
    Seconds transfer_timeout;
  };

  explicit OverloadManager(const Options& options);

  // A compile can hold a request's charge after the call and this have ended.
  const std::shared_ptr<MemoryBudget>& budget() const { return budget_; }
  Transfers& transfers() { return transfers_; }
  const Transfers& transfers() const { return transfers_; }
  RetryTracker& retries() { return retries_; }

  // Whether large requests are arriving, waiting or being judged.
  bool UploadsUnderWay() const;

  // Counts the answers that were cancelled for being unread, and that gRPC still holds.
  std::atomic<int>& cancelled_answers() { return cancelled_answers_; }

  // Calls that are not answered by then end with StoppingError().
  void StopAt(Clock::time_point deadline) { stop_at_ = deadline; }
  bool stopped() const { return Clock::now() >= stop_at_.load(); }

 private:
  uint64_t MeasureBytes();
  void ReviewUntilStopped(const std::stop_token& stop);

  const std::shared_ptr<MemoryBudget> budget_;
  const uint64_t idle_bytes_;
  // Only the reviewer uses it.
  Clock::time_point next_trim_;
  std::atomic<Clock::time_point> stop_at_ = Clock::time_point::max();
  std::atomic<int> cancelled_answers_ = 0;
  Transfers transfers_;
  RetryTracker retries_;
  std::jthread reviewer_;
};

}  // namespace launchgate
