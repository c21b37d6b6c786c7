#pragma once

#include <string>
#include <vector>

namespace launchgate {

struct LinkedLibraries {
  // Canonical paths.
  std::vector<std::string> found;
  // Sonames, but for those of the driver and the CUDA runtime, which hold none of a job's kernels.
  std::vector<std::string> missing;
};

// The libraries that the dynamic loader would load for an ELF file here, and those that they need.
// Nothing is run.
LinkedLibraries FindLinkedLibraries(const std::string& path);

}  // namespace launchgate
