#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"
#include "lib/overload/memory_budget.h"

namespace launchgate {

// The requests that are arriving and the answers that are leaving. It decides which of them to end
// when memory is short. Thread-safe.
//
// gRPC tells a request's size only once all of it has arrived. So a request that declares no size
// is read at once, and a small one is gone from here before the next Review. What the larger ones
// hold shows only in the process's resident memory.
class Transfers {
 public:
  enum class Kind : uint8_t { kPausedRequest, kUndeclaredRequest, kDeclaredRequest, kAnswer };

  struct Transfer {
    Kind kind = Kind::kUndeclaredRequest;
    // Only the last two kinds have a size, and a charge, which must outlive the transfer.
    uint64_t bytes = 0;
    const MemoryBudget::Charge* charge = nullptr;
    // How many times the usual time the transfer gets.
    double patience = 1;
  };

  // The call that a transfer belongs to. Its methods run on the thread of Review.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Whether a paused request has to be read now, whatever the memory.
    virtual bool MustResume() const = 0;
    // After either of these two the transfer has ended. No lock is held.
    virtual void Resume() = 0;
    virtual void Abort(Kind kind, const absl::Status& why) = 0;

   private:
    friend Transfers;
    struct Entry : Transfer {
      std::shared_ptr<Owner> owner;
      Clock::time_point start;
    };
    // The mutex of Transfers guards it.
    std::optional<std::list<Entry>::iterator> entry_;
  };

  struct Options {
    // The time allowed for each 32 MiB of a transfer that others wait for.
    Seconds timeout;
    // How much memory the process holds for calls, as measured. It is asked only when needed.
    std::function<uint64_t()> measure_bytes;
  };

  // Review is meant to run this often.
  static constexpr std::chrono::milliseconds kReviewInterval{10};

  Transfers(const MemoryBudget& budget, Options options)
      : budget_(budget), options_(std::move(options)) {}

  // An owner has one transfer at a time.
  void Begin(std::shared_ptr<Owner> owner, const Transfer& transfer,
             Clock::time_point now = Clock::now());
  // False if the owner has no transfer, as when Review has ended it.
  bool End(Owner& owner);

  // Aborts and resumes what is due. For one thread at a time.
  void Review(Clock::time_point now);
  // Aborts every request.
  void AbortRequests(const absl::Status& why);

  // Sleeps while the daemon is idle.
  void AwaitWork(const std::stop_token& stop);

  // Both as of the last Review. A slow request is one that did not arrive at once.
  uint64_t paused() const { return paused_; }
  uint64_t slow_requests() const { return slow_requests_; }

 private:
  using Entry = Owner::Entry;
  // An OK status resumes the transfer, and any other aborts it.
  using Outcomes = std::vector<std::pair<Entry, absl::Status>>;

  Entry Remove(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<const Entry*> OlderThan(Clock::time_point start, Kind kind) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsOverdue(const Entry& entry, Clock::time_point now) const;
  void DropOverdue(Clock::time_point now, bool over_budget, Outcomes& outcomes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ShedUndeclared(Clock::time_point now, uint64_t measured, Outcomes& outcomes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ResumePaused(Clock::time_point now, bool has_room, Outcomes& outcomes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void CarryOut(const Outcomes& outcomes);

  const MemoryBudget& budget_;
  const Options options_;
  std::atomic<uint64_t> paused_ = 0;
  std::atomic<uint64_t> slow_requests_ = 0;

  Mutex mutex_;
  CondVar begun_;
  // Oldest first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_begin_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_resume_ ABSL_GUARDED_BY(mutex_);
  bool asleep_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace launchgate
