// Turns the C structs into the values that the rules take.
#pragma once

#include <string_view>

#include "launchgate/check.h"
#include "lib/policy/assess/prepared_model.h"

namespace launchgate {

inline Dim3 ShapeOf(const uint32_t (&axes)[3]) { return {axes[0], axes[1], axes[2]}; }

// Whether PlainPartOf and its cluster are all of it that bears on a verdict.
inline bool IsPlain(const launchgate_launch& launch) {
  return launch.struct_size == sizeof launch && launch.shared_carveout_percent == -1 &&
         (launch.sm_count | launch.tensor_memory_columns | launch.min_compute_capability |
          launch.driver_cuda_version | launch.driver_branch) == 0 &&
         !launch.non_portable_cluster && !launch.requires_tensor_cores &&
         launch.shared_limit_bytes == LAUNCHGATE_UNSET && launch.contract == nullptr;
}

inline PlainLaunch PlainPartOf(const launchgate_launch& launch) {
  return {ShapeOf(launch.grid),       ShapeOf(launch.block), launch.dynamic_shared_bytes,
          launch.memory_budget_bytes, launch.shared_opt_in,  launch.cooperative};
}

// Returns why it is no launch at all; empty if it is one. `spec` starts with its defaults.
std::string_view ReadLaunch(const launchgate_launch& launch, LaunchSpec* spec);

}  // namespace launchgate
