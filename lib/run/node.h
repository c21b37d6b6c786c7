// What `run` learns from the node itself, rather than from the tracer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lib/base/time.h"

namespace launchgate {

struct NodeFacts {
  // The kernel module's version, such as "580.95.05". Empty if no module is seen.
  std::string driver_version;
  // The GPUs that the job may open, whatever CUDA_VISIBLE_DEVICES says.
  std::optional<uint32_t> gpu_count;
  std::optional<uint64_t> free_bytes;
};

class Node {
 public:
  // Asks NVML in a worker process, unless it was asked the same within the last few seconds. `uuid`
  // names the GPU whose memory to read.
  NodeFacts Facts(const std::string& uuid = "");

  // The major release of the CUDA runtime that a binary is or links statically, or 0 for none.
  int RuntimeIn(const std::string& binary);

 private:
  std::map<std::string, int> runtimes_;
  // With the time until which they are used.
  std::map<std::string, std::pair<NodeFacts, Clock::time_point>> facts_;
};

}  // namespace launchgate
