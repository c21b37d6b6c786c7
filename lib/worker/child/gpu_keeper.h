#pragma once

#include <memory>
#include <string>

#include "launchgate/worker/v1/worker.pb.h"
#include "lib/cuda/context.h"
#include "lib/cuda/nvml.h"

namespace launchgate {

// A device worker's hold on its one visible GPU.
class GpuKeeper {
 public:
  explicit GpuKeeper(const Driver& driver) : driver_(driver) {}

  // A context that cannot be made is no error, but the device's state.
  absl::Status Probe(bool hold_context, v1::Device* device);
  absl::Status Poll(v1::Device* device);
  absl::Status Confirm(const std::string& module, const worker::v1::Confirm& question,
                       worker::v1::Reply* reply);

 private:
  const Driver& driver_;
  CUdevice gpu_ = 0;
  std::unique_ptr<Nvml> nvml_;
  std::unique_ptr<Context> held_;
};

}  // namespace launchgate
