#pragma once

#include <cstdint>

#include "lib/policy/assess/inputs.h"

namespace launchgate {

// What one block takes of an SM.
struct BlockDemand {
  uint64_t threads = 0;
  uint32_t registers_per_thread = 0;
  uint32_t barriers = 0;
  uint32_t static_shared_bytes = 0;
  uint64_t dynamic_shared_bytes = 0;
  int carveout_percent = -1;
};

// What can limit the blocks on an SM. The values are those of v1::Limiter.
enum class Limiter : uint8_t { kWarps = 1, kRegisters, kSharedMemory, kBlocks, kBarriers };

constexpr uint32_t BitOf(Limiter limiter) { return 1U << static_cast<int>(limiter); }

struct BlockCount {
  uint32_t blocks = 0;
  // BitOf each limiter that allows no more blocks.
  uint32_t limiters = 0;

  bool operator==(const BlockCount&) const = default;
};

// Whether the toolkit's occupancy calculator is right for this device.
bool OccupancyIsKnown(const DeviceLimits& device);

// Takes any values. Needs OccupancyIsKnown(device).
BlockCount BlocksPerSm(const DeviceLimits& device, const BlockDemand& demand);

// The largest block whose registers fit. Needs OccupancyIsKnown(device).
uint32_t MaxThreadsByRegisters(const DeviceLimits& device, uint32_t registers_per_thread);

}  // namespace launchgate
