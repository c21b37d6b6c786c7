// The NVML calls that launchgate makes.

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "tests/fakes/control.h"

namespace {

namespace fakes = launchgate::fakes;

// NOLINTNEXTLINE(performance-enum-size): the size is that of NVML's own type.
enum Result { kSuccess = 0, kNotFound = 6, kDriverNotLoaded = 9, kGpuIsLost = 15 };

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  if (fakes::ReadMachine().fault == "no_nvml") return kDriverNotLoaded;
  [[maybe_unused]] static const int handle = fakes::OpenHandle("nvidiactl");
  return kSuccess;
}

int nvmlSystemGetDriverVersion(char* version, unsigned size) {
  std::snprintf(version, size, "%s", fakes::ReadMachine().driver_version.c_str());
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = fakes::ReadMachine().gpus.size();
  return kSuccess;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, const void** device) {
  static std::mutex mutex;
  static std::set<std::string> handles;
  if (!fakes::ReachGpu(uuid).has_value()) return kNotFound;
  const std::scoped_lock lock(mutex);
  *device = handles.insert(uuid).first->c_str();
  return kSuccess;
}

int nvmlDeviceGetMemoryInfo(const void* device, void* memory) {
  const auto gpu = fakes::ReachGpu(static_cast<const char*>(device));
  if (!gpu.has_value()) return kGpuIsLost;
  *static_cast<Memory*>(memory) = {gpu->total_memory, gpu->free_memory,
                                   gpu->total_memory - gpu->free_memory};
  return kSuccess;
}

}  // extern "C"
#pragma GCC visibility pop
