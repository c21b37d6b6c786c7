// Finds, from a binary's facts, the fatbins that hold a kernel.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launchgate/workload.h"
#include "lib/policy/fixes.h"

namespace launchgate {

// Where a kernel is, for one GPU.
struct KernelLocation {
  // Rewords a verdict on one of `modules`, so that the verdict is true of the whole binary.
  void ExtendToBinary(v1::Verdict* verdict) const;

  // A fatbin for each kernel of this name whose figures may differ. If the GPU gets no such kernel,
  // one fatbin from which a daemon can say why.
  std::vector<Module> modules;
  // Empty if the GPU gets the kernel.
  std::string why_missing;
  // Set if the GPU does not get the kernel, and other GPUs do.
  std::optional<Words> in_other_images;
};

// A location for each device. `part` is a binary whose code is at hand. An empty name means the
// binary's only kernel.
absl::StatusOr<std::vector<KernelLocation>> LocateKernel(const Workload& workload, uint32_t part,
                                                         const std::string& name,
                                                         std::span<const v1::Device> devices);

}  // namespace launchgate
