#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "lib/base/mutex.h"

namespace launchgate {

// Bounds the bytes of the large requests that the daemon takes in at once. A request gets a ticket
// as soon as its size is known, and its sender is held back until the ticket is granted. Requests
// wait in one of three queues by size, so that none waits behind far larger ones. Thread-safe.
class UploadBudget {
 public:
  // Whom tickets are for: one connection.
  struct Sender {
    // Called with the budget's mutex held, when one of its tickets is granted.
    std::function<void()> on_grant;
  };

  // A place in a queue, and then a share of the budget, until it is destroyed.
  class Ticket {
   public:
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { budget_.Release(*this); }

    bool granted() const { return granted_; }
    // Whether it is to be kept until the request is answered, or only until it has arrived.
    bool lasts_until_answer() const { return queue_ != 0; }

   private:
    friend UploadBudget;
    Ticket(UploadBudget& budget, const Sender& sender, size_t queue, uint64_t bytes)
        : budget_(budget), sender_(sender), queue_(queue), bytes_(bytes) {}

    UploadBudget& budget_;
    const Sender& sender_;
    const size_t queue_;
    const uint64_t bytes_;
    std::atomic<bool> granted_ = false;
  };

  struct Usage {
    uint64_t granted_bytes = 0;
    uint64_t waiting = 0;
  };

  // `large_bytes` is the budget of the requests over 16 MiB.
  explicit UploadBudget(uint64_t large_bytes);

  // `sender` must outlive the ticket. A request larger than its queue's budget is granted alone.
  std::unique_ptr<Ticket> Request(const Sender& sender, uint64_t bytes);

  Usage usage() const;

 private:
  struct Queue {
    uint64_t largest_request = 0;
    uint64_t budget = 0;
    uint64_t granted_bytes = 0;
    absl::flat_hash_map<const Sender*, int> granted_to;
    // Oldest first.
    std::list<Ticket*> waiting;
  };

  void Release(Ticket& ticket);
  static void GrantWhatFits(Queue& queue);

  mutable Mutex mutex_;
  std::array<Queue, 3> queues_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
