#include "lib/policy/occupancy.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <array>

#include "launchgate/v1/verdict.pb.h"
#include "lib/base/arithmetic.h"
#include "lib/base/capability.h"

namespace launchgate {
namespace {

// Past every GPU's limit, and small enough for the header's `int` arithmetic.
constexpr uint64_t kManyBytes = 1 << 26;
constexpr uint64_t kManyThreads = 1 << 14;
constexpr uint32_t kManyRegisters = 1 << 10;

cudaOccError Calculate(const v1::CudaDeviceCaps& caps, const BlockDemand& demand,
                       cudaOccResult* result) {
  cudaOccDeviceProp device;
  device.computeMajor = caps.compute_major();
  device.computeMinor = caps.compute_minor();
  device.maxThreadsPerBlock = caps.max_threads_per_block();
  device.maxThreadsPerMultiprocessor = caps.max_threads_per_sm();
  device.regsPerBlock = caps.registers_per_block();
  device.regsPerMultiprocessor = caps.registers_per_sm();
  device.warpSize = caps.warp_size();
  device.sharedMemPerBlock = caps.shared_bytes_per_block();
  device.sharedMemPerMultiprocessor = caps.shared_bytes_per_sm();
  device.numSms = caps.sm_count();
  device.sharedMemPerBlockOptin = caps.shared_bytes_per_block_opt_in();
  device.reservedSharedMemPerBlock = caps.reserved_shared_bytes_per_block();

  const size_t dynamic_bytes = std::min(demand.dynamic_shared_bytes, kManyBytes);
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(std::min(demand.registers_per_thread, kManyRegisters));
  kernel.sharedSizeBytes = std::min<uint64_t>(demand.static_shared_bytes, kManyBytes);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = dynamic_bytes;
  kernel.numBlockBarriers = static_cast<int>(std::min(demand.barriers, kManyRegisters));

  cudaOccDeviceState state;
  if (demand.carveout_percent >= 0 && demand.carveout_percent <= 100) {
    state.carveoutConfig = demand.carveout_percent;
  }
  const auto threads = static_cast<int>(std::min(demand.threads, kManyThreads));
  return cudaOccMaxActiveBlocksPerMultiprocessor(result, &device, &kernel, &state, threads,
                                                 dynamic_bytes);
}

}  // namespace

bool OccupancyIsKnown(const v1::CudaDeviceCaps& caps) {
  // The header also answers for capabilities that it has never heard of, such as 9.5.
  constexpr std::array kNamed = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80,
                                 86, 87, 89, 90, 100, 101, 103, 110, 120, 121};
  cudaOccResult result;
  return std::ranges::binary_search(kNamed, CapabilityOf(caps)) &&
         Calculate(caps, {.threads = 1}, &result) == CUDA_OCC_SUCCESS;
}

[[gnu::flatten]] BlockCount BlocksPerSm(const v1::CudaDeviceCaps& caps, const BlockDemand& demand) {
  cudaOccResult result;
  if (Calculate(caps, demand, &result) != CUDA_OCC_SUCCESS) return {};
  // The header has a table for blocks per SM, but the device reports its own.
  const int blocks =
      std::min({result.blockLimitWarps, result.blockLimitRegs, result.blockLimitSharedMem,
                caps.max_blocks_per_sm(), result.blockLimitBarriers});
  const auto bit = [blocks](int limit, v1::Limiter limiter) {
    return limit == blocks ? 1U << limiter : 0U;
  };
  return {static_cast<uint32_t>(blocks),
          bit(result.blockLimitWarps, v1::LIMITER_WARPS) |
              bit(result.blockLimitRegs, v1::LIMITER_REGISTERS) |
              bit(result.blockLimitSharedMem, v1::LIMITER_SHARED_MEMORY) |
              bit(caps.max_blocks_per_sm(), v1::LIMITER_BLOCKS) |
              bit(result.blockLimitBarriers, v1::LIMITER_BARRIERS)};
}

uint32_t MaxThreadsByRegisters(const v1::CudaDeviceCaps& caps, uint32_t registers_per_thread) {
  const int64_t warp = caps.warp_size();
  const int64_t warps = LargestPassing(1, caps.max_threads_per_block() / warp, [&](int64_t n) {
    const BlockDemand demand{static_cast<uint64_t>(n * warp), registers_per_thread};
    return BlocksPerSm(caps, demand).blocks > 0;
  });
  return static_cast<uint32_t>(warps * warp);
}

}  // namespace launchgate
