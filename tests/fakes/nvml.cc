// The NVML calls that launchgate makes.

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "tests/fakes/control.h"

namespace {

namespace fakes = launchgate::fakes;

// NOLINTNEXTLINE(performance-enum-size): the size is that of NVML's own type.
enum Result {
  kSuccess = 0,
  kNotSupported = 3,
  kNotFound = 6,
  kDriverNotLoaded = 9,
  kGpuIsLost = 15
};

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

// Each MIG instance is alone on its GPU, in this one of the GPU's slots.
constexpr unsigned kInstanceSlot = 2;

// A handle points to the device's UUID. The GPU of an instance has the instance's handle.
const void* HandleOf(const std::string& uuid) {
  static std::mutex mutex;
  static std::set<std::string> handles;
  const std::scoped_lock lock(mutex);
  return handles.insert(uuid).first->c_str();
}

fakes::Gpu GpuOf(const void* device) {
  const fakes::Machine machine = fakes::ReadMachine();
  return *std::ranges::find(machine.gpus, static_cast<const char*>(device), &fakes::Gpu::uuid);
}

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
  if (!fakes::ReachGpu(uuid).has_value()) return kNotFound;
  *device = HandleOf(uuid);
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void** device) {
  *device = HandleOf(fakes::ReadMachine().gpus.at(index).uuid);
  return kSuccess;
}

int nvmlDeviceGetMigMode(const void* device, unsigned* mode, unsigned* pending_mode) {
  *mode = *pending_mode = 1;
  return GpuOf(device).is_mig_instance() ? kSuccess : kNotSupported;
}

int nvmlDeviceGetMaxMigDeviceCount(const void*, unsigned* count) {
  *count = 7;
  return kSuccess;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const void* device, unsigned slot, const void** instance) {
  *instance = device;
  return slot == kInstanceSlot ? kSuccess : kNotFound;
}

int nvmlDeviceGetUUID(const void* device, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "%s", GpuOf(device).uuid.c_str());
  return kSuccess;
}

int nvmlDeviceGetName(const void* device, char* name, unsigned size) {
  std::snprintf(name, size, "%s", GpuOf(device).name.c_str());
  return kSuccess;
}

int nvmlDeviceGetCudaComputeCapability(const void* device, int* major, int* minor) {
  const fakes::Gpu gpu = GpuOf(device);
  *major = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  *minor = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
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
