// The steps of Evaluate and InspectWorkload that judge a workload's facts.
#pragma once

#include "launchgate/evaluate.h"

namespace launchgate {

// For a workload that holds only facts. `compiler` adds to the facts, and `judge` applies the
// rules. Either may be null: nothing is then compiled, or the rules run in this process.
absl::StatusOr<v1::Report> EvaluateFacts(const Backend* compiler, const Backend* judge,
                                         const DeviceSelection& devices, const Workload& workload,
                                         const EvaluateOptions& options);

// Sets the check and the decision of a report, from the workload's facts and the report's launches.
absl::Status DecideWithLaunches(const DeviceSelection& devices, const Workload& workload,
                                const EvaluateOptions& options, v1::Report* report);

absl::StatusOr<v1::Report> InspectFacts(const Backend* backend, const DeviceSelection& devices,
                                        const Workload& workload, const EvaluateOptions& options);

// A cubin from before CUDA 12.6 gives a kernel's local memory, but not how much of that is spills.
// This sets `known_spill_bytes` in each launch of such a cubin, by compiling the PTX beside it.
absl::Status FillInSpills(const Backend& backend, const DeviceSelection& devices,
                          const Workload& workload, BatchItems* launches);

}  // namespace launchgate
