#pragma once

#include "absl/status/status.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// What a workload may hold of container images. Real ones stay far below these.
inline constexpr int kMostContainerImages = 4096;
inline constexpr size_t kLargestEnvironmentBytes = 32 << 10;
// For an image's libcudas, and for each list in a libcuda.
inline constexpr int kLongestLibcudaList = 32;
inline constexpr size_t kLongestLibcudaPath = 4096;

// False for a module that has only its digest, as the modules of a batch do.
inline bool HasFacts(const v1::Part& part) {
  return part.digest().empty() || !part.fatbins().empty() || !part.error().empty();
}

// Checks a workload that came from a file or a caller, so that the rules can trust its indices.
absl::Status ValidateWorkload(const v1::Workload& workload);

}  // namespace launchgate
