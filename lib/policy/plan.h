#pragma once

#include "absl/status/statusor.h"
#include "launchgate/launch.h"
#include "launchgate/v1/plan.pb.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// Parses a launch whose grid and block may be left out, putting 1 in their place.
absl::StatusOr<LaunchSpec> ParseOpenLaunch(v1::Launch launch);

// `spec`, which is ParseOpenLaunch(launch), with the kernel's best block size and the smallest
// valid grid in place of the shapes that were left out.
LaunchSpec CompleteLaunch(const KernelModel& model, const v1::Launch& launch, LaunchSpec spec);

// `spec` is ParseOpenLaunch(launch).
void WritePlan(const ResolvedKernel& resolved, const v1::Launch& launch, LaunchSpec spec,
               const Conditions& conditions, v1::Plan* plan);

// Sets the common block size in the plans of one kernel, if they are of several GPUs.
void SetCommonBlockSize(google::protobuf::RepeatedPtrField<v1::Plan>* plans);

}  // namespace launchgate
