// Judges the facts of a workload on some devices. No code is read. docs/check.md states the rules.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "launchgate/v1/report.pb.h"
#include "lib/check/members.h"

namespace launchgate {

// Verdicts that a daemon or the embedded core gave on launches of a workload's parts. They rest on
// a compiler or a live driver, so for those parts they replace what the facts say of launches.
using AskedLaunches = google::protobuf::RepeatedPtrField<v1::LaunchResult>;

// INVALID_ARGUMENT for a malformed workload or options, or if no part is left to judge.
// OUT_OF_RANGE if the answer would have over `most_gaps`. Verdicts give kernels by
// their qualified names.
absl::StatusOr<v1::CheckWorkloadResponse> CheckFacts(const v1::Workload& given,
                                                     const v1::CheckOptions& options,
                                                     std::span<const v1::Device> devices,
                                                     const AskedLaunches& asked = {},
                                                     int64_t most_gaps = INT64_MAX);

}  // namespace launchgate
