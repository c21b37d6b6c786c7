#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#define LAUNCHGATE_DRIVER_FUNCTIONS(X)           \
  X(cuInit)                                      \
  X(cuDriverGetVersion)                          \
  X(cuGetErrorName)                              \
  X(cuGetErrorString)                            \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGet)                                 \
  X(cuDeviceGetName)                             \
  X(cuDeviceGetUuid)                             \
  X(cuDeviceGetPCIBusId)                         \
  X(cuDeviceTotalMem)                            \
  X(cuDeviceGetAttribute)                        \
  X(cuDevicePrimaryCtxRetain)                    \
  X(cuDevicePrimaryCtxRelease)                   \
  X(cuCtxSetCurrent)                             \
  X(cuCtxSetLimit)                               \
  X(cuCtxSynchronize)                            \
  X(cuMemGetInfo)                                \
  X(cuModuleLoadData)                            \
  X(cuModuleUnload)                              \
  X(cuModuleGetFunction)                         \
  X(cuFuncGetAttribute)                          \
  X(cuFuncSetAttribute)                          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuOccupancyMaxActiveClusters)                \
  X(cuOccupancyMaxPotentialClusterSize)          \
  X(cuLibraryLoadData)                           \
  X(cuLibraryUnload)                             \
  X(cuLibraryGetKernel)                          \
  X(cuKernelGetAttribute)

// Null on driver 535, which is older than they are.
#define LAUNCHGATE_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuLibraryGetKernelCount)                    \
  X(cuLibraryEnumerateKernels)                  \
  X(cuKernelGetName)

// Calls a function of the driver, and gives its result as a status that names the call.
#define LG_CUDA(driver, function, ...) (driver).Check((driver).function(__VA_ARGS__), #function)

namespace launchgate {

inline constexpr std::string_view kNoGpuAdvice =
    "Check that `nvidia-smi` lists a GPU, and that neither CUDA_VISIBLE_DEVICES nor a container's "
    "NVIDIA_VISIBLE_DEVICES hides it";

// "13.0" for the 13000 of cuDriverGetVersion.
std::string CudaVersionText(int version);

// libcuda's functions, found at run time so that nothing links against it.
struct Driver {
  // Driver 535's CUDA release. Each function that is used here has one signature from it to
  // kNewestVersion, and no later release's is asked for.
  static constexpr int kOldestVersion = 12020;
  static constexpr int kNewestVersion = 12080;

  // Opens the library for the life of the process, and calls cuInit.
  static absl::StatusOr<Driver> Load();

  // RESOURCE_EXHAUSTED for out of memory, and UNAVAILABLE for any other error.
  absl::Status Check(CUresult result, std::string_view call) const;

  // Looks up any other function; null if the driver lacks it.
  void* Find(const char* name) const;

  // Such as "13.0".
  std::string cuda_version;
  // What `get_address` is asked for. It refuses a release later than the driver's own.
  int api_version = kOldestVersion;
  decltype(&::cuGetProcAddress) get_address = nullptr;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define LAUNCHGATE_MEMBER(name) decltype(&::name) name = nullptr;
  LAUNCHGATE_DRIVER_FUNCTIONS(LAUNCHGATE_MEMBER)
  LAUNCHGATE_OPTIONAL_DRIVER_FUNCTIONS(LAUNCHGATE_MEMBER)
#undef LAUNCHGATE_MEMBER
};

}  // namespace launchgate
