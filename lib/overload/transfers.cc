#include "lib/overload/transfers.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "lib/api/errors.h"

namespace launchgate {
namespace {

using std::chrono::milliseconds;

// How long an undeclared request may take to arrive before it counts as large: when half of the
// budget is in use or large requests wait, and when three quarters are. Many cores can receive the
// last quarter within the shorter time. A small request arrives with its headers, and so takes only
// as long as gRPC's threads wait for a CPU.
constexpr milliseconds kLongGrace{250};
constexpr milliseconds kShortGrace{30};
// So many large undeclared requests go on arriving while the rest are refused.
constexpr size_t kSpared = 2;
constexpr size_t kMostPaused = 512;

constexpr double kBytesInTimeout = 32 << 20;
// The part of the timeout that a transfer gets whatever its size.
constexpr double kLeastOfTimeout = 0.2;
constexpr uint64_t kAssumedUndeclaredBytes = 64 << 20;

// A busy daemon keeps reviewing, so that no call has to wake the reviewer.
constexpr Seconds kQuietBeforeSleep{1};

absl::Status TooSlowError(Seconds took) {
  return OverloadedError(
      absl::StrFormat(
          "the transfer was not over after %.1f s, and other calls need its memory (%s)",
          took.count(), FlagOf(v1::LIMIT_UPLOAD_TIMEOUT)),
      v1::LIMIT_UPLOAD_TIMEOUT);
}

}  // namespace

void Transfers::Begin(std::shared_ptr<Owner> owner, const Transfer& transfer,
                      Clock::time_point now) {
  auto& place = owner->entry_;
  const MutexLock lock(mutex_);
  last_begin_ = std::max(last_begin_, now);
  place = entries_.insert(entries_.end(), {transfer, std::move(owner), last_begin_});
  if (std::exchange(asleep_, false)) begun_.notify_one();
}

bool Transfers::End(Owner& owner) {
  const MutexLock lock(mutex_);
  if (!owner.entry_.has_value()) return false;
  Remove(**owner.entry_);
  return true;
}

Transfers::Entry Transfers::Remove(const Entry& entry) {
  const auto place = *std::exchange(entry.owner->entry_, std::nullopt);
  Entry removed = std::move(*place);
  entries_.erase(place);
  return removed;
}

void Transfers::AwaitWork(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  asleep_ = entries_.empty() && Clock::now() - last_begin_ > kQuietBeforeSleep;
  begun_.wait(mutex_, stop, [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !asleep_; });
}

std::vector<const Transfers::Entry*> Transfers::OlderThan(Clock::time_point start,
                                                          Kind kind) const {
  std::vector<const Entry*> found;
  for (const Entry& entry : entries_) {
    if (entry.start > start) break;
    if (entry.kind == kind) found.push_back(&entry);
  }
  return found;
}

bool Transfers::IsOverdue(const Entry& entry, Clock::time_point now) const {
  const uint64_t bytes = entry.charge != nullptr ? entry.bytes : kAssumedUndeclaredBytes;
  return now - entry.start > options_.timeout * entry.patience *
                                 (kLeastOfTimeout + static_cast<double>(bytes) / kBytesInTimeout);
}

void Transfers::DropOverdue(Clock::time_point now, bool over_budget, Outcomes& outcomes) {
  for (const Kind kind : {Kind::kDeclaredRequest, Kind::kAnswer}) {
    for (const Entry* entry : OlderThan(now, kind)) {
      if (!IsOverdue(*entry, now) || !(over_budget || entry->charge->IsInTheWay())) continue;
      const Seconds took = now - entry->start;
      outcomes.emplace_back(Remove(*entry), TooSlowError(took));
    }
  }
}

// The oldest requests are spared, since they are the nearest to their end, unless they are overdue.
void Transfers::ShedUndeclared(Clock::time_point now, uint64_t measured, Outcomes& outcomes) {
  const milliseconds grace = measured > budget_.bytes() / 4 * 3 ? kShortGrace : kLongGrace;
  const std::vector<const Entry*> large = OlderThan(now - grace, Kind::kUndeclaredRequest);
  size_t to_spare = measured > budget_.bytes() ? 1 : kSpared;
  if (large.size() <= to_spare) return;
  for (const Entry* entry : large) {
    const Seconds took = now - entry->start;
    if (IsOverdue(*entry, now)) {
      outcomes.emplace_back(Remove(*entry), TooSlowError(took));
    } else if (to_spare == 0) {
      outcomes.emplace_back(Remove(*entry), MemoryFullError(budget_.bytes()));
    } else {
      --to_spare;
    }
  }
}

void Transfers::ResumePaused(Clock::time_point now, bool has_room, Outcomes& outcomes) {
  const std::vector<const Entry*> paused = OlderThan(now, Kind::kPausedRequest);
  // The request that was resumed last counts as large only after its grace.
  bool may_resume = has_room && now - last_resume_ > kShortGrace &&
                    OlderThan(now - kShortGrace, Kind::kUndeclaredRequest).size() < kSpared;
  size_t left = paused.size();
  for (const Entry* entry : paused) {
    if (std::exchange(may_resume, false)) {
      last_resume_ = now;
    } else if (left <= kMostPaused && !entry->owner->MustResume()) {
      continue;
    }
    --left;
    outcomes.emplace_back(Remove(*entry), absl::OkStatus());
  }
  paused_ = left;
}

void Transfers::Review(Clock::time_point now) {
  {
    const MutexLock lock(mutex_);
    if (entries_.empty() || entries_.front().start > now - kShortGrace) {
      paused_ = slow_requests_ = 0;
      return;
    }
  }
  const uint64_t measured = options_.measure_bytes();
  const bool over_budget = measured > budget_.bytes();
  const bool has_room = !over_budget && budget_.HasRoomForLargeRequest();
  Outcomes outcomes;
  {
    const MutexLock lock(mutex_);
    DropOverdue(now, over_budget, outcomes);
    if (measured > budget_.bytes() / 2 || !has_room) ShedUndeclared(now, measured, outcomes);
    ResumePaused(now, has_room, outcomes);
    slow_requests_ = std::ranges::count_if(entries_, [now](const Entry& entry) {
      return entry.kind != Kind::kAnswer && entry.start <= now - kShortGrace;
    });
  }
  CarryOut(outcomes);
}

void Transfers::AbortRequests(const absl::Status& why) {
  Outcomes outcomes;
  {
    const MutexLock lock(mutex_);
    for (const Kind kind :
         {Kind::kPausedRequest, Kind::kUndeclaredRequest, Kind::kDeclaredRequest}) {
      for (const Entry* entry : OlderThan(Clock::time_point::max(), kind)) {
        outcomes.emplace_back(Remove(*entry), why);
      }
    }
  }
  CarryOut(outcomes);
}

void Transfers::CarryOut(const Outcomes& outcomes) {
  for (const auto& [entry, status] : outcomes) {
    status.ok() ? entry.owner->Resume() : entry.owner->Abort(entry.kind, status);
  }
}

}  // namespace launchgate
