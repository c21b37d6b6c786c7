// What the core counts. Counting takes no lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "launchgate/errors.h"
#include "launchgate/v1/verdict.pb.h"

namespace launchgate {

class Counter {
 public:
  void Add(uint64_t count = 1) { value_.fetch_add(count, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

struct Histogram {
  static constexpr std::array kBounds = {1e-5, 2.5e-5, 1e-4, 2.5e-4, 1e-3, 2.5e-3, 0.01, 0.025,
                                         0.1,  0.25,   1.0,  2.5,    10.0, 30.0,   60.0};

  void Observe(double seconds) {
    buckets[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()].Add();
    nanoseconds.Add(static_cast<uint64_t>(seconds * 1e9));
  }

  // The last has no bound.
  std::array<Counter, kBounds.size() + 1> buckets;
  Counter nanoseconds;
};

struct VerdictCounts {
  std::array<Counter, v1::Decision_ARRAYSIZE> verdicts;
  std::array<Counter, v1::Code_ARRAYSIZE> violations;
};

struct Stats : VerdictCounts {
  // "resources" is a compiler that ran out of disk, or passed the limit on its output.
  static constexpr std::array<std::string_view, 4> kWorkerFailures = {"crash", "timeout", "memory",
                                                                      "resources"};

  // Returns the kind of failure; empty for an error that is none of them.
  std::string_view CountWorkerFailure(const absl::Status& status) {
    const bool exhausted = absl::IsResourceExhausted(status);
    const bool memory =
        DetailsOf(status).value_or(v1::ErrorDetails()).limit() == v1::LIMIT_WORKER_MEMORY_BYTES;
    const std::array matches = {absl::IsAborted(status), absl::IsDeadlineExceeded(status),
                                exhausted && memory, exhausted && !memory};
    const size_t kind = std::ranges::find(matches, true) - matches.begin();
    if (kind == matches.size()) return "";
    worker_failures[kind].Add();
    return kWorkerFailures[kind];
  }

  Histogram compiles;
  Counter cache_hits;
  Counter cache_misses;
  Counter confirmations;
  Counter disagreements;
  // What `launchgate run` reported. A failure with no violation counts under CODE_UNSPECIFIED.
  std::array<Counter, v1::Code_ARRAYSIZE> traced_failures;
  Counter traced_disagreements;
  std::array<Counter, kWorkerFailures.size()> worker_failures;
};

}  // namespace launchgate
