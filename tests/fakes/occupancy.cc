#include "tests/fakes/occupancy.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <utility>

namespace launchgate::fakes {

int SharedLimit(const Gpu& gpu, const Kernel& kernel) {
  if (kernel.max_dynamic_shared_bytes >= 0) return kernel.max_dynamic_shared_bytes;
  const int plain = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  const int opt_in = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return (kernel.static_shared_bytes > plain ? opt_in : plain) - kernel.static_shared_bytes;
}

int BlocksPerSm(const Gpu& gpu, const Kernel& kernel, int threads, size_t shared_bytes) {
  const auto& is = gpu.attributes;
  cudaOccDeviceProp device;
  device.computeMajor = is.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  device.computeMinor = is.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.maxThreadsPerBlock = is.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.maxThreadsPerMultiprocessor = is.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device.regsPerBlock = is.at(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  device.regsPerMultiprocessor = is.at(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  device.warpSize = is.at(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  device.sharedMemPerBlock = is.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  device.sharedMemPerMultiprocessor =
      is.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  device.numSms = is.at(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.sharedMemPerBlockOptin = is.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  device.reservedSharedMemPerBlock = is.at(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);

  if (std::cmp_greater(shared_bytes, SharedLimit(gpu, kernel))) return 0;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = device.maxThreadsPerBlock;
  function.numRegs = kernel.registers;
  function.sharedSizeBytes = kernel.static_shared_bytes;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = shared_bytes;
  function.numBlockBarriers = kernel.barriers;
  cudaOccDeviceState state;
  state.carveoutConfig = kernel.carveout;
  cudaOccResult result;
  const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function,
                                                                     &state, threads, shared_bytes);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : 0;
}

int MaxThreads(const Gpu& gpu, const Kernel& kernel) {
  int threads = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  while (threads > 0 && BlocksPerSm(gpu, {.registers = kernel.registers}, threads, 0) == 0) {
    threads -= gpu.attributes.at(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  }
  return kernel.launch_bound != 0 ? std::min(threads, kernel.launch_bound) : threads;
}

}  // namespace launchgate::fakes
