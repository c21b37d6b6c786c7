// Bounds the time and the memory that one CheckWorkload request takes.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "launchgate/v1/check.pb.h"
#include "lib/admission/options.h"

namespace launchgate {

inline constexpr int64_t kMostGapsInResponse = 100'000;
// About what so many gaps take, as a message and encoded.
inline constexpr uint64_t kLongestWorkloadAnswerBytes = 32 << 20;

// OUT_OF_RANGE for a request that is too large. Every bound grows with --max-batch.
absl::Status CheckWorkloadSize(const Options& options, const v1::CheckWorkloadRequest& request);

}  // namespace launchgate
