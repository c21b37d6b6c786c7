#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "launchgate/scan.h"
#include "lib/base/mutex.h"

namespace launchgate {

// Counts what a scan has used, and holds the error that ends it. Safe from many threads.
class Budget {
 public:
  explicit Budget(const ScanLimits& limits, const std::atomic<bool>* cancelled = nullptr)
      : limits_(limits), cancelled_(cancelled) {}

  const ScanLimits& limits() const { return limits_; }
  uint64_t entries() const { return entries_; }

  // Bytes as they lie on disk, or came through a pipe.
  void AddInput(uint64_t bytes) { input_bytes_ += bytes; }

  // Each fails past its limit, or once the scan has ended.
  absl::Status AddEntries(uint64_t count);
  absl::Status Expand(uint64_t bytes);
  absl::Status Keep(uint64_t bytes);

  // Ends the scan with this error, unless it has ended. Returns the first such error.
  absl::Status End(const absl::Status& error);
  absl::Status EndAtLimit(std::string_view what);
  absl::Status status();

 private:
  const ScanLimits limits_;
  const std::atomic<bool>* const cancelled_;
  std::atomic<uint64_t> entries_ = 0;
  std::atomic<uint64_t> input_bytes_ = 0;
  std::atomic<uint64_t> expanded_bytes_ = 0;
  std::atomic<uint64_t> kept_bytes_ = 0;
  Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
