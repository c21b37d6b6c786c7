#include "lib/overload/memory_budget.h"

#include <algorithm>

#include "lib/api/errors.h"
#include "lib/base/time.h"

namespace launchgate {
namespace {

// With the default budget, a part is 16 MiB.
constexpr uint64_t kParts = 48;

}  // namespace

MemoryBudget::MemoryBudget(uint64_t bytes)
    : bytes_(bytes),
      most_held_(bytes * 7 / kParts),
      requests_{Share{.largest_cost = 1 << 20, .size = bytes * 3 / kParts},
                Share{.largest_cost = 8 << 20, .size = bytes * 3 / kParts},
                Share{.largest_cost = 48 << 20, .size = bytes * 6 / kParts},
                Share{.size = bytes * 21 / kParts}},
      answers_{.size = bytes * 8 / kParts} {}

MemoryBudget::Usage MemoryBudget::usage() const {
  const MutexLock lock(mutex_);
  Usage usage{.bytes = held_ + answers_.used, .waiting = answers_.waiting.size()};
  for (const Share& share : requests_) {
    usage.bytes += share.used;
    usage.upload_bytes += &share == &requests_.front() ? 0 : share.used;
    usage.waiting += share.waiting.size();
  }
  return usage;
}

bool MemoryBudget::HasRoomForLargeRequest() const {
  const MutexLock lock(mutex_);
  const Share& share = requests_.back();
  return share.waiting.empty() && share.Fits(share.last_cost);
}

MemoryBudget::Share& MemoryBudget::ShareFor(Use use, uint64_t cost) {
  if (use == Use::kAnswer) return answers_;
  return *std::ranges::lower_bound(requests_, cost, {}, &Share::largest_cost);
}

// Next is the oldest charge of the clients that hold the least. None passes it for being smaller,
// since a large request could then wait for ever.
void MemoryBudget::GrantWhatFits(Share& share) {
  const auto used_by_client = [&](const Charge* charge) {
    const auto found = share.used_by_client.find(charge->client_);
    return found == share.used_by_client.end() ? 0 : found->second;
  };
  while (!share.waiting.empty()) {
    const auto next = std::ranges::min_element(share.waiting, {}, used_by_client);
    Charge& charge = **next;
    if (!share.Fits(charge.wanted_)) return;
    share.waiting.erase(next);
    charge.Book(std::exchange(charge.wanted_, 0));
    charge.granted_.notify_one();
  }
}

void MemoryBudget::Charge::Book(uint64_t bytes) {
  share_->used += bytes - bytes_;
  uint64_t& by_client = share_->used_by_client[client_];
  by_client += bytes - bytes_;
  if (by_client == 0) share_->used_by_client.erase(client_);
  bytes_ = bytes;
}

void MemoryBudget::Charge::Release() {
  if (share_ == nullptr) return;
  Book(0);
  GrantWhatFits(*std::exchange(share_, nullptr));
}

absl::Status MemoryBudget::Charge::Await(uint64_t cost, uint64_t held,
                                         absl::FunctionRef<absl::Status()> check) {
  MemoryBudget& budget = *budget_;
  const MutexLock lock(budget.mutex_);
  if (cost <= bytes_) return absl::OkStatus();
  Release();
  share_ = &budget.ShareFor(use_, cost);
  wanted_ = share_->last_cost = cost;
  share_->waiting.push_back(this);
  GrantWhatFits(*share_);
  absl::Status status;
  // A waiting request leaves room for smaller ones, to a quarter of its own size.
  if (wanted_ != 0 && budget.held_ + held + held / 4 > budget.most_held_) {
    status = MemoryFullError(budget.bytes_);
  }
  budget.held_ += held;
  while (wanted_ != 0 && status.ok()) {
    granted_.wait_for(budget.mutex_, kCancelCheckInterval);
    status = check();
  }
  budget.held_ -= held;
  if (std::exchange(wanted_, 0) != 0) share_->waiting.remove(this);
  if (!status.ok()) Release();
  return status;
}

void MemoryBudget::Charge::Set(uint64_t bytes) {
  const MutexLock lock(budget_->mutex_);
  if (bytes == 0) return Release();
  if (share_ == nullptr) share_ = &budget_->ShareFor(use_, bytes);
  Book(bytes);
  GrantWhatFits(*share_);
}

bool MemoryBudget::Charge::IsInTheWay() const {
  const MutexLock lock(budget_->mutex_);
  return share_ != nullptr &&
         (!share_->waiting.empty() || share_->used > std::max(share_->size, bytes_));
}

}  // namespace launchgate
