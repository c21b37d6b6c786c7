// What a workload holds, and which architectures that covers.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

// Counts a part's targets, images and kernels. `workload` must be valid.
v1::PartSummary SummarisePart(const v1::Workload& workload, uint32_t part);

struct Coverage {
  // Each known architecture, from the oldest on.
  std::vector<v1::ArchitectureSupport> architectures;
  v1::DriverNeed oldest_driver;
  // In step with the architectures: why a container image is not sure to start with the newest
  // driver. Empty where each is.
  std::vector<std::string> start_up_faults;
};

// Assumes a host with the processor of most parts, unless the options name a processor.
absl::StatusOr<Coverage> FindCoverage(const v1::Workload& workload, v1::CheckOptions options);

}  // namespace launchgate
