#pragma once

#include <vector>

#include "launchgate/worker/v1/worker.pb.h"

namespace launchgate {

// The MIG instances and GPUs of a node that NVML lists, and CUDA does not show to the daemon.
struct UnseenDevices {
  // `listed` is a worker's reply to Enumerate.
  static UnseenDevices Of(const worker::v1::Reply& listed);

  // One for each device; 0 where NVML does not tell.
  std::vector<int> compute_capabilities;
  // Whether one of them is of a kind that the daemon has not seen.
  bool other_kinds = false;
};

}  // namespace launchgate
