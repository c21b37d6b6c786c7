#pragma once

#include "absl/status/statusor.h"
#include "launchgate/v1/plan.pb.h"
#include "lib/policy/model.h"

namespace launchgate {

// Parses a launch whose grid and block may be left out, putting 1 in their place.
absl::StatusOr<LaunchSpec> ParseOpenLaunch(v1::Launch launch);

// `spec` is ParseOpenLaunch(launch).
void WritePlan(const KernelModel& model, const v1::Launch& launch, LaunchSpec spec,
               const Conditions& conditions, v1::Plan* plan);

}  // namespace launchgate
