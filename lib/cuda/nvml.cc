#include "lib/cuda/nvml.h"

#include <dlfcn.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

// nvmlReturn_t
constexpr int kSuccess = 0;
constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;
constexpr int kGpuIsLost = 15;

template <typename Function>
Function* Find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void* OpenNvml() { return dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL); }

// False if the library lacks the function, or the function fails.
template <typename... Arguments>
bool CallNvml(void* library, const char* name, Arguments... arguments) {
  auto* function = Find<int(Arguments...)>(library, name);
  return function != nullptr && function(arguments...) == kSuccess;
}

// `gpu` is the device itself, or the GPU that it is an instance of.
worker::v1::NvmlDevice DescribeDevice(void* library, void* device, void* gpu) {
  const auto text = [&](const char* function) {
    std::array<char, 97> buffer{};
    CallNvml(library, function, device, buffer.data(), unsigned{buffer.size() - 1});
    return Printable(buffer.data());
  };
  worker::v1::NvmlDevice described;
  described.set_uuid(text("nvmlDeviceGetUUID"));
  described.set_name(text("nvmlDeviceGetName"));
  if (int major = 0, minor = 0;
      CallNvml(library, "nvmlDeviceGetCudaComputeCapability", gpu, &major, &minor)) {
    described.set_compute_capability(10 * major + minor);
  }
  return described;
}

}  // namespace

std::vector<worker::v1::NvmlDevice> ListMigNode() {
  void* library = OpenNvml();
  unsigned gpus = 0;
  if (library == nullptr || !CallNvml(library, "nvmlInit_v2") ||
      !CallNvml(library, "nvmlDeviceGetCount_v2", &gpus)) {
    return {};
  }
  std::vector<worker::v1::NvmlDevice> devices;
  bool any_mig = false;
  for (unsigned i = 0; i < gpus; ++i) {
    void* gpu = nullptr;
    if (!CallNvml(library, "nvmlDeviceGetHandleByIndex_v2", i, &gpu)) continue;
    unsigned mode = 0;
    unsigned pending_mode = 0;
    if (!CallNvml(library, "nvmlDeviceGetMigMode", gpu, &mode, &pending_mode) || mode == 0) {
      devices.push_back(DescribeDevice(library, gpu, gpu));
      continue;
    }
    any_mig = true;
    unsigned slots = 0;
    CallNvml(library, "nvmlDeviceGetMaxMigDeviceCount", gpu, &slots);
    for (unsigned slot = 0; slot < slots; ++slot) {
      if (void* instance = nullptr;
          CallNvml(library, "nvmlDeviceGetMigDeviceHandleByIndex", gpu, slot, &instance)) {
        devices.push_back(DescribeDevice(library, instance, gpu));
      }
    }
  }
  if (!any_mig) devices.clear();
  return devices;
}

Nvml::Nvml(const std::string& uuid) {
  void* library = OpenNvml();
  if (library == nullptr) return;
  auto* init = Find<int()>(library, "nvmlInit_v2");
  auto* get_version = Find<int(char*, unsigned)>(library, "nvmlSystemGetDriverVersion");
  auto* get_device = Find<int(const char*, void**)>(library, "nvmlDeviceGetHandleByUUID");
  if (init == nullptr || get_version == nullptr || get_device == nullptr) return;
  std::array<char, 81> version{};
  failed_ = init() != kSuccess || get_version(version.data(), version.size() - 1) != kSuccess;
  if (failed_) return;
  driver_version_ = Printable(version.data());
  if (unsigned count = 0; CallNvml(library, "nvmlDeviceGetCount_v2", &count)) gpu_count_ = count;
  if (get_device(uuid.c_str(), &device_) == kSuccess) {
    get_memory_ = Find<int(void*, Memory*)>(library, "nvmlDeviceGetMemoryInfo");
  }
}

absl::StatusOr<std::optional<uint64_t>> Nvml::FreeBytes() const {
  if (get_memory_ == nullptr) return std::nullopt;
  Memory memory{};
  const int result = get_memory_(device_, &memory);
  if (result == kSuccess) return memory.free;
  if (result == kNotSupported || result == kNoPermission) return std::nullopt;
  return absl::UnavailableError(absl::StrCat("nvmlDeviceGetMemoryInfo failed with error ", result,
                                             result == kGpuIsLost ? " (the GPU is lost)" : ""));
}

}  // namespace launchgate
