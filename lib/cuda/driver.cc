#include "lib/cuda/driver.h"

#include <dlfcn.h>

#include <algorithm>

#include "lib/base/status.h"

namespace launchgate {

std::string CudaVersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

void* Driver::Find(const char* name) const {
  void* address = nullptr;
  CUdriverProcAddressQueryResult found;
  return get_address(name, &address, api_version, 0, &found) == CUDA_SUCCESS ? address : nullptr;
}

absl::StatusOr<Driver> Driver::Load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("no NVIDIA driver (", dlerror(),
                     "). Install one or, in a container, use the NVIDIA runtime with "
                     "NVIDIA_DRIVER_CAPABILITIES=compute,utility. With no GPU, serve a profile: "
                     "--profile h100-sxm"));
  }
  Driver driver;
  driver.get_address =
      reinterpret_cast<decltype(get_address)>(dlsym(library, "cuGetProcAddress_v2"));
  const char* missing = driver.get_address == nullptr ? "cuGetProcAddress_v2" : nullptr;
  const auto resolve = [&]<typename Function>(const char* name, Function*& function) {
    if (missing != nullptr) return;
    function = reinterpret_cast<Function*>(driver.Find(name));
    if (function == nullptr) missing = name;
  };
#define LAUNCHGATE_RESOLVE(name) resolve(#name, driver.name);
  LAUNCHGATE_DRIVER_FUNCTIONS(LAUNCHGATE_RESOLVE)
#undef LAUNCHGATE_RESOLVE
  if (missing != nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("libcuda.so.1 does not give ", missing,
                     " as of CUDA 12.2. Install driver 535 or later, and keep the toolkit's stub "
                     "library off the library path"));
  }
  if (const absl::Status status = LG_CUDA(driver, cuInit, 0); !status.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(status.message(), ". ", kNoGpuAdvice));
  }
  int version = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDriverGetVersion, &version));
  driver.cuda_version = CudaVersionText(version);
  driver.api_version = std::min(version, kNewestVersion);
#define LAUNCHGATE_RESOLVE(name) driver.name = reinterpret_cast<decltype(name)>(driver.Find(#name));
  LAUNCHGATE_OPTIONAL_DRIVER_FUNCTIONS(LAUNCHGATE_RESOLVE)
#undef LAUNCHGATE_RESOLVE
  return driver;
}

absl::Status Driver::Check(CUresult result, std::string_view call) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  const char* text = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &text);
  return {
      result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kUnavailable,
      absl::StrCat(call, " failed with ", name != nullptr ? name : absl::StrCat("error ", result),
                   " (", absl::NullSafeStringView(text), ")")};
}

}  // namespace launchgate
