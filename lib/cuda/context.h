#pragma once

#include <memory>
#include <string>

#include "launchgate/v1/device.pb.h"
#include "launchgate/worker/v1/worker.pb.h"
#include "lib/cuda/driver.h"
#include "lib/cuda/loaded_modules.h"

namespace launchgate {

// A GPU's primary context, made as small as the driver allows and current on the calling thread.
// Nothing is ever launched in it.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Retain(const Driver& driver, CUdevice device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // The GPU's free memory. Fails if the GPU no longer answers.
  absl::StatusOr<uint64_t> FreeBytes() const;

  // Fills in the cluster table, by asking about an empty kernel.
  absl::Status MeasureClusters(v1::CudaDeviceCaps* caps) const;

  // Asks the driver, and keeps the module loaded. NOT_FOUND if it is neither loaded nor given.
  absl::Status Occupancy(std::string module, const worker::v1::Confirm& request,
                         worker::v1::Reply* reply);

  LoadedModules& modules() { return modules_; }

 private:
  Context(const Driver& driver, CUdevice device) : driver_(driver), device_(device) {}

  const Driver& driver_;
  CUdevice device_;
  LoadedModules modules_{driver_};
};

}  // namespace launchgate
