#pragma once

#include <cstdint>

#include "launchgate/v1/device.pb.h"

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

struct BlockCount {
  uint32_t blocks = 0;
  // Bit N is set for v1::Limiter N.
  uint32_t limiters = 0;
};

// Whether the toolkit's occupancy calculator is right for this device.
bool OccupancyIsKnown(const v1::CudaDeviceCaps& caps);

// Takes any values. Needs OccupancyIsKnown(caps).
BlockCount BlocksPerSm(const v1::CudaDeviceCaps& caps, const BlockDemand& demand);

// The largest block whose registers fit. Needs OccupancyIsKnown(caps).
uint32_t MaxThreadsByRegisters(const v1::CudaDeviceCaps& caps, uint32_t registers_per_thread);

}  // namespace launchgate
