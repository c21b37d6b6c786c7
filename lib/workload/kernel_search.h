// Finds the fatbin of an executable or a library that holds a kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/policy/fixes.h"
#include "lib/workload/binary_scan.h"

namespace launchgate {

// Where a kernel is, for one device.
struct KernelLocation {
  // Turns a verdict on one of `modules` into one on the whole binary.
  absl::Status ExtendToBinary(const v1::Launch& launch, v1::Verdict* verdict) const;

  // A fatbin for each different kernel of this name. If the GPU gets none, one fatbin: that which
  // has it for other GPUs, or else one that loads, if there is any.
  std::vector<Module> modules;
  // Empty if the kernel was found.
  std::string why_missing;
  // Some fatbin could not be searched.
  bool incomplete = false;
  // Set if the kernel is missing here, and the binary has it for other GPUs.
  std::optional<Words> in_other_images;
};

// One location for each device. An empty name means the binary's only kernel.
absl::StatusOr<std::vector<KernelLocation>> LocateKernel(const BinaryScan& scan,
                                                         std::string_view kernel);

}  // namespace launchgate
