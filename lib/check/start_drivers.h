// Finds the driver branches on which a container image starts and its code loads.
#pragma once

#include <span>
#include <vector>

#include "lib/check/start_rules.h"

namespace launchgate {

// The known branches that run a GPU, ascending, or all known branches for a capability of 0.
std::span<const DriverBranch> BranchesFor(int compute_capability);

struct WorkingBranches {
  // Every branch from this one on works. 0 if the newest does not.
  int all_from = 0;
  // The older branches that work too, ascending.
  std::vector<int> older;
  // Why these differ from the branches that the code alone needs, such as a condition or a
  // cuda-compat. Empty if they do not differ.
  std::string cause;
};

// `code_cuda` is the CUDA release that the image's code needs.
WorkingBranches FindWorkingBranches(const StartRules& rules, std::span<const DriverBranch> branches,
                                    int compute_capability, std::span<const GpuBrand> brands,
                                    int code_cuda);

// The oldest of `branches` for an image whose code needs `of_code`. For a bare compute capability
// it is the one from which on every branch works on every brand, since a node selector relies on
// that. For a named GPU on which no branch works, the answer has only a reason.
v1::DriverNeed OldestDriverToStart(const StartRules& rules, std::span<const DriverBranch> branches,
                                   const v1::CudaDeviceCaps& caps, const v1::DriverNeed& of_code);

// Orders needs by their CUDA release. One that no driver meets comes last.
int RankOfNeed(const v1::DriverNeed& need);

}  // namespace launchgate
