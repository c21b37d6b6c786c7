// The device attributes that a GPU's capabilities are made of. The tracer includes this file, so it
// needs only cuda.h.
#pragma once

#include <cuda.h>

#include <array>

// X(the attribute, the method of CudaDeviceCaps that takes its value)
#define LAUNCHGATE_DEVICE_ATTRIBUTES(X)                                    \
  X(COMPUTE_CAPABILITY_MAJOR, set_compute_major)                           \
  X(COMPUTE_CAPABILITY_MINOR, set_compute_minor)                           \
  X(MPS_ENABLED, set_mps)                                                  \
  X(MAX_THREADS_PER_BLOCK, set_max_threads_per_block)                      \
  X(MAX_THREADS_PER_MULTIPROCESSOR, set_max_threads_per_sm)                \
  X(MAX_BLOCK_DIM_X, add_max_block)                                        \
  X(MAX_BLOCK_DIM_Y, add_max_block)                                        \
  X(MAX_BLOCK_DIM_Z, add_max_block)                                        \
  X(MAX_GRID_DIM_X, add_max_grid)                                          \
  X(MAX_GRID_DIM_Y, add_max_grid)                                          \
  X(MAX_GRID_DIM_Z, add_max_grid)                                          \
  X(MAX_BLOCKS_PER_MULTIPROCESSOR, set_max_blocks_per_sm)                  \
  X(WARP_SIZE, set_warp_size)                                              \
  X(MULTIPROCESSOR_COUNT, set_sm_count)                                    \
  X(MAX_SHARED_MEMORY_PER_BLOCK, set_shared_bytes_per_block)               \
  X(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, set_shared_bytes_per_block_opt_in)  \
  X(RESERVED_SHARED_MEMORY_PER_BLOCK, set_reserved_shared_bytes_per_block) \
  X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, set_shared_bytes_per_sm)         \
  X(MAX_REGISTERS_PER_BLOCK, set_registers_per_block)                      \
  X(MAX_REGISTERS_PER_MULTIPROCESSOR, set_registers_per_sm)                \
  X(COOPERATIVE_LAUNCH, set_cooperative_launch)                            \
  X(CLUSTER_LAUNCH, set_cluster_launch)                                    \
  X(CONCURRENT_KERNELS, set_concurrent_kernels)                            \
  X(ASYNC_ENGINE_COUNT, set_copy_engines)                                  \
  X(L2_CACHE_SIZE, set_l2_bytes)                                           \
  X(MEMORY_CLOCK_RATE, set_memory_clock_khz)                               \
  X(GLOBAL_MEMORY_BUS_WIDTH, set_memory_bus_bits)

namespace launchgate {

#define LAUNCHGATE_ATTRIBUTE(attribute, method) CU_DEVICE_ATTRIBUTE_##attribute,
inline constexpr std::array kDeviceAttributes = {
    LAUNCHGATE_DEVICE_ATTRIBUTES(LAUNCHGATE_ATTRIBUTE)};
#undef LAUNCHGATE_ATTRIBUTE

// In step with kDeviceAttributes.
using AttributeValues = std::array<int, kDeviceAttributes.size()>;

}  // namespace launchgate
