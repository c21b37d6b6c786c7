// What a workload holds, and which architectures that covers.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

// `workload` is valid.
v1::PartSummary SummarisePart(const v1::Workload& workload, uint32_t part);

struct Coverage {
  // Each known architecture, from the oldest on.
  std::vector<v1::ArchitectureSupport> architectures;
  v1::DriverNeed oldest_driver;
};

// Takes the host to have the workload's own processor, unless the options name one.
absl::StatusOr<Coverage> FindCoverage(const v1::Workload& workload, v1::CheckOptions options);

}  // namespace launchgate
