// Names, picks and lists the kernels of a workload's facts.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// "blas::gemm<128, 8>": an entry name demangled, without its return type and parameters.
std::string KernelTitleOf(const std::string& entry_name);

// CUB and Thrust put their version and the build's targets into an inline namespace, such as
// CUB_300102_SM_750_800_900.
std::string WithoutBuildNamespaces(std::string_view demangled);

// Whether a kernel's name has a wildcard. The `*` of a pointer in "scale<float*>" is none.
bool IsKernelGlob(std::string_view name);

// Whether a name or a glob means this kernel, by its entry name or its demangled one.
bool MatchesKernel(const std::string& name_or_glob, const v1::KernelFacts& kernel);

// Leaves only the kernels that match. It is an error if none does.
absl::Status KeepKernels(const std::string& name_or_glob, v1::Workload* workload);

// The kernels in the images that a GPU takes, with their figures, in the order of their names. Two
// of one name are both listed if they differ.
v1::ModuleFacts KernelsForGpu(const v1::Workload& workload, uint32_t part, int compute_capability);

// Every kernel of a part, with only its names and its targets.
v1::ModuleFacts KernelsWithTargets(const v1::Workload& workload, uint32_t part);

}  // namespace launchgate
