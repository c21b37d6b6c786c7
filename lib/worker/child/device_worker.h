#pragma once

#include <memory>
#include <string>

#include "launchgate/worker/v1/worker.pb.h"
#include "lib/cuda/context.h"
#include "lib/cuda/nvml.h"

namespace launchgate {

// Probes and polls this process's only visible GPU, and owns its context.
class DeviceWorker {
 public:
  explicit DeviceWorker(const Driver& driver) : driver_(driver) {}

  // Failing to make a context is no error: it is reported in the device's state.
  absl::Status Probe(const worker::v1::Probe& request, v1::Device* device);
  absl::Status Poll(v1::Device* device);
  absl::Status Confirm(std::string module, const worker::v1::Confirm& request,
                       worker::v1::Reply* reply);

 private:
  const Driver& driver_;
  CUdevice gpu_ = 0;
  std::string uuid_;
  Seconds module_idle_{};
  std::unique_ptr<Nvml> nvml_;
  // Null unless the context is held.
  std::unique_ptr<Context> context_;
};

}  // namespace launchgate
