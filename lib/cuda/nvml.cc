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

}  // namespace

Nvml::Nvml(const std::string& uuid) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return;
  auto* init = Find<int()>(library, "nvmlInit_v2");
  auto* get_version = Find<int(char*, unsigned)>(library, "nvmlSystemGetDriverVersion");
  auto* get_device = Find<int(const char*, void**)>(library, "nvmlDeviceGetHandleByUUID");
  if (init == nullptr || get_version == nullptr || get_device == nullptr) return;
  std::array<char, 81> version{};
  failed_ = init() != kSuccess || get_version(version.data(), version.size() - 1) != kSuccess;
  if (failed_) return;
  driver_version_ = Printable(version.data());
  auto* get_count = Find<int(unsigned*)>(library, "nvmlDeviceGetCount_v2");
  if (unsigned count = 0; get_count != nullptr && get_count(&count) == kSuccess) gpu_count_ = count;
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
