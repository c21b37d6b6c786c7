#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "lib/base/mutex.h"

namespace launchgate {

// Bounds the memory of the requests and answers that the daemon holds at once. Thread-safe.
//
// The budget has fixed shares. Requests are sorted into four by cost, so that none waits behind far
// larger ones. Answers have a share of their own, and so have the bytes of requests that wait. A
// call may hold a request's charge while it waits for an answer's, never the reverse, so charges
// cannot deadlock.
class MemoryBudget {
 public:
  enum class Use : uint8_t { kRequest, kAnswer };

  struct Usage {
    uint64_t bytes = 0;
    // Of the requests that are not in the share of the smallest.
    uint64_t upload_bytes = 0;
    uint64_t waiting = 0;
  };

  class Charge;

  explicit MemoryBudget(uint64_t bytes);

  uint64_t bytes() const { return bytes_; }
  Usage usage() const;
  // Whether no large request waits, and another like the last would get in.
  bool HasRoomForLargeRequest() const;

 private:
  struct Share {
    bool Fits(uint64_t cost) const { return used == 0 || used + cost <= size; }

    uint64_t largest_cost = UINT64_MAX;
    uint64_t size = 0;
    uint64_t used = 0;
    uint64_t last_cost = 0;
    absl::flat_hash_map<std::string, uint64_t> used_by_client;
    // Oldest first.
    std::list<Charge*> waiting;
  };

  Share& ShareFor(Use use, uint64_t cost) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void GrantWhatFits(Share& share);

  const uint64_t bytes_;
  const uint64_t most_held_;
  mutable Mutex mutex_;
  std::array<Share, 4> requests_ ABSL_GUARDED_BY(mutex_);
  Share answers_ ABSL_GUARDED_BY(mutex_);
  // What waiting requests already have in memory.
  uint64_t held_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A part of the budget, until it is destroyed. It starts at 0.
class MemoryBudget::Charge {
 public:
  Charge(std::shared_ptr<MemoryBudget> budget, Use use, std::string client)
      : budget_(std::move(budget)), use_(use), client_(std::move(client)) {}
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { Set(0); }

  // Raises the charge to `cost`, when its turn comes. A cost above its whole share goes alone.
  // `held` is what the caller has in memory meanwhile: UNAVAILABLE if there is no room to wait with
  // so much. An error from `check`, which is called now and then, ends the wait.
  absl::Status Await(uint64_t cost, uint64_t held, absl::FunctionRef<absl::Status()> check);

  // Corrects the charge to what is in memory, whether that fits or not.
  void Set(uint64_t bytes);

  // Whether the charge's share is overdrawn, or others wait for it.
  bool IsInTheWay() const;

 private:
  friend MemoryBudget;

  // These need the budget's mutex.
  void Book(uint64_t bytes);
  void Release();

  const std::shared_ptr<MemoryBudget> budget_;
  const Use use_;
  const std::string client_;
  // The budget's mutex guards the rest.
  Share* share_ = nullptr;
  uint64_t bytes_ = 0;
  // Not 0 while the charge waits.
  uint64_t wanted_ = 0;
  CondVar granted_;
};

}  // namespace launchgate
