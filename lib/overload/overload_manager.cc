#include "lib/overload/overload_manager.h"

#include <malloc.h>
#include <unistd.h>

#include "lib/api/errors.h"
#include "lib/base/file.h"

namespace launchgate {
namespace {

constexpr Seconds kTimeBetweenTrims{0.25};

}  // namespace

OverloadManager::OverloadManager(const Options& options)
    : budget_(std::make_shared<MemoryBudget>(options.memory_bytes)),
      idle_bytes_(ResidentBytes(getpid()) + options.cache_bytes),
      transfers_(*budget_, {options.transfer_timeout, [this] { return MeasureBytes(); }}),
      reviewer_([this](const std::stop_token& stop) { ReviewUntilStopped(stop); }) {}

bool OverloadManager::UploadsUnderWay() const {
  return budget_->usage().upload_bytes != 0 || transfers_.slow_requests() != 0;
}

uint64_t OverloadManager::MeasureBytes() {
  const auto measure = [this] {
    return std::max(ResidentBytes(getpid()), idle_bytes_) - idle_bytes_;
  };
  const uint64_t bytes = measure();
  if (bytes <= budget_->bytes() / 2 || Clock::now() < next_trim_) return bytes;
  // gRPC receives into small blocks, which malloc keeps when they are freed.
  malloc_trim(0);
  next_trim_ = After(kTimeBetweenTrims);
  return measure();
}

void OverloadManager::ReviewUntilStopped(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    transfers_.AwaitWork(stop);
    std::this_thread::sleep_for(Transfers::kReviewInterval);
    if (stopped()) transfers_.AbortRequests(StoppingError());
    transfers_.Review(Clock::now());
    if (!retries_.empty()) retries_.Sweep(Clock::now());
  }
}

}  // namespace launchgate
