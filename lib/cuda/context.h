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

  // Also finds out whether the GPU still answers.
  absl::StatusOr<uint64_t> FreeBytes() const;

  // Fills in the cluster table, by asking about an empty kernel.
  absl::Status MeasureClusters(v1::CudaDeviceCaps* caps) const;

  // The module stays loaded. NOT_FOUND where it is not, and `module` is empty.
  absl::Status Occupancy(std::string module, const worker::v1::Confirm& request,
                         worker::v1::Reply* reply);

  LoadedModules& modules() { return modules_; }

 private:
  Context(const Driver& driver, CUdevice device) : driver_(driver), device_(device) {}

  absl::Status WithFunction(const char* module, const char* kernel,
                            absl::FunctionRef<absl::Status(CUfunction)> use) const;
  absl::Status OccupancyOf(CUfunction function, const worker::v1::Confirm& request,
                           worker::v1::Reply* reply) const;

  const Driver& driver_;
  CUdevice device_;
  LoadedModules modules_{driver_};
};

}  // namespace launchgate
