// Judges the facts of a workload on some devices. It is arithmetic: no code is read.
// docs/check.md states the rules.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "launchgate/v1/check.pb.h"

namespace launchgate {

// INVALID_ARGUMENT for a malformed workload or options, or if no part is left to judge.
// OUT_OF_RANGE if the answer would have over `most_gaps`. Verdicts give kernels by their entry
// names.
absl::StatusOr<v1::CheckWorkloadResponse> CheckFacts(const v1::Workload& workload,
                                                     const v1::CheckOptions& options,
                                                     std::span<const v1::Device> devices,
                                                     int64_t most_gaps = INT64_MAX);

// Whether the options leave out the part of this path.
bool IsIgnored(const v1::CheckOptions& options, const std::string& path);

// Whether a launch asks more of every kernel than that it can launch at all.
bool IsDemand(v1::Launch launch);

}  // namespace launchgate
