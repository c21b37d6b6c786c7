#include "server/transport/upload_budget.h"

#include <algorithm>

namespace launchgate {

UploadBudget::UploadBudget(uint64_t large_bytes)
    : queues_{Queue{.largest_request = 1 << 20, .budget = 32 << 20},
              Queue{.largest_request = 16 << 20, .budget = 64 << 20},
              Queue{.largest_request = UINT64_MAX, .budget = large_bytes}} {}

std::unique_ptr<UploadBudget::Ticket> UploadBudget::Request(const Sender& sender, uint64_t bytes) {
  const MutexLock lock(mutex_);
  size_t index = 0;
  while (bytes > queues_[index].largest_request) ++index;
  std::unique_ptr<Ticket> ticket(new Ticket(*this, sender, index, bytes));
  queues_[index].waiting.push_back(ticket.get());
  GrantWhatFits(queues_[index]);
  return ticket;
}

void UploadBudget::Release(Ticket& ticket) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[ticket.queue_];
  if (ticket.granted()) {
    queue.granted_bytes -= ticket.bytes_;
    if (--queue.granted_to[&ticket.sender_] == 0) queue.granted_to.erase(&ticket.sender_);
  } else {
    queue.waiting.remove(&ticket);
  }
  GrantWhatFits(queue);
}

// Next is the oldest ticket of the senders that hold the fewest. None passes it for being smaller,
// since a large request could then wait for ever.
void UploadBudget::GrantWhatFits(Queue& queue) {
  const auto held_by_sender = [&](const Ticket* ticket) {
    const auto found = queue.granted_to.find(&ticket->sender_);
    return found == queue.granted_to.end() ? 0 : found->second;
  };
  while (!queue.waiting.empty()) {
    const auto next = std::ranges::min_element(queue.waiting, {}, held_by_sender);
    Ticket& ticket = **next;
    if (queue.granted_bytes != 0 && queue.granted_bytes + ticket.bytes_ > queue.budget) return;
    queue.waiting.erase(next);
    queue.granted_bytes += ticket.bytes_;
    ++queue.granted_to[&ticket.sender_];
    ticket.granted_ = true;
    ticket.sender_.on_grant();
  }
}

UploadBudget::Usage UploadBudget::usage() const {
  const MutexLock lock(mutex_);
  Usage usage;
  for (const Queue& queue : queues_) {
    usage.granted_bytes += queue.granted_bytes;
    usage.waiting += queue.waiting.size();
  }
  return usage;
}

}  // namespace launchgate
