// Evaluate and InspectWorkload, for a workload that holds only facts.
#pragma once

#include "launchgate/evaluate.h"

namespace launchgate {

// With no backend, the rules run in this process.
absl::StatusOr<v1::Report> EvaluateFacts(const Backend* backend, const DeviceSelection& devices,
                                         const Workload& workload, const EvaluateOptions& options);

absl::StatusOr<v1::Report> InspectFacts(const Backend* backend, const DeviceSelection& devices,
                                        const Workload& workload, const EvaluateOptions& options);

}  // namespace launchgate
