// Where a workload runs, for every known GPU, driver and processor. It rests on no node's answer.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

struct JobSupport {
  // One GPU in a host with one processor.
  struct Row {
    std::string processor;
    int compute_capability = 0;
    // A built-in model's name. Empty for any GPU of the capability.
    std::string model;
    // By the CUDA release of each driver branch that runs the GPU.
    std::map<int, v1::Decision> decisions;
  };

  // Every decision is a reject.
  static JobSupport Nowhere();
  // Each row has its architecture's decision, from that architecture's oldest driver on.
  static JobSupport OfArchitectures(const std::vector<v1::ArchitectureSupport>& architectures);

  // Keeps the worse of each pair of decisions.
  void Intersect(const JobSupport& other);

  // The same GPUs in the same order for every workload.
  std::vector<Row> rows;
};

// The processor of the options, or else those that the workload has binaries or container images
// for. Empty if the workload runs on any.
std::vector<std::string> ProcessorsOfJob(const v1::Workload& workload,
                                         const v1::CheckOptions& options);

// `options` may demand no launch.
absl::StatusOr<JobSupport> FindJobSupport(const v1::Workload& workload, v1::CheckOptions options);

}  // namespace launchgate
