// Names, picks and lists the kernels of a workload's facts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "launchgate/v1/check.pb.h"

namespace launchgate {

// The figures, with the entry name and the demangled name filled in.
v1::KernelFacts WithNames(const std::string& entry_name, v1::KernelFacts kernel = {});

// "blas::gemm<128, 8>": an entry name demangled, without its return type and parameters.
std::string KernelTitleOf(const std::string& entry_name);

// Remembers each KernelTitleOf, since a report names the same kernels for many GPUs. The entry
// names must outlive the object.
class KernelTitles {
 public:
  const std::string& Of(const std::string& entry_name);

 private:
  absl::node_hash_map<const std::string*, std::string> titles_;
};

// CUB and Thrust put their version and the build's targets into an inline namespace, such as
// CUB_300102_SM_750_800_900.
std::string WithoutBuildNamespaces(std::string_view demangled);

// Whether a kernel's name has a wildcard. The `*` of a pointer in "scale<float*>" is none.
bool IsKernelGlob(std::string_view name);

// Whether a name or a glob means this kernel, by its entry name or its demangled one.
bool MatchesKernel(const std::string& name_or_glob, const v1::KernelFacts& kernel);

// The same, or whether the glob matches the kernel's name without its template arguments.
bool MatchesKernelOrTemplate(const std::string& glob, const std::string& entry_name);

// In step with the workload's kernel names. An entry name matches only itself, and an empty name
// matches every kernel.
std::vector<bool> KernelsMatching(const std::string& name_or_glob, const v1::Workload& workload);

// Leaves only the kernels and listed launches that match. If none does, the workload is unchanged.
absl::Status KeepKernels(const std::string& name_or_glob, v1::Workload* workload);

// Without the kernels that the options ignore, and with a note that counts those.
absl::StatusOr<v1::Workload> WithoutIgnoredKernels(const v1::Workload& workload,
                                                   const v1::CheckOptions& options);

// The kernels in the images that a GPU takes, with their figures, sorted by name. Two kernels with
// one name are both listed if they differ.
v1::ModuleFacts KernelsForGpu(const v1::Workload& workload, uint32_t part, int compute_capability);

// Every kernel of a part, with only its names and its targets.
v1::ModuleFacts KernelsWithTargets(const v1::Workload& workload, uint32_t part);

}  // namespace launchgate
