#include "lib/policy/assess/occupancy_table.h"

namespace launchgate {

// Occupancy never rises with demand, so what holds at both ends of a step holds within it.
OccupancyTable::Entry OccupancyTable::EntryFor(const DeviceLimits& device, const BlockDemand& first,
                                               const BlockDemand& last) {
  const BlockCount count = BlocksPerSm(device, first);
  if (count.blocks > UINT8_MAX || count != BlocksPerSm(device, last)) return {};
  return {static_cast<uint8_t>(count.blocks), static_cast<uint8_t>(count.limiters)};
}

OccupancyTable::OccupancyTable(const DeviceLimits& device, BlockDemand kernel)
    : shared_offset_((kernel.static_shared_bytes + device.reserved_shared_bytes_per_block - 1) %
                     kBytesInStep) {
  kernel.threads = 1;
  kernel.dynamic_shared_bytes = 0;
  kernel.carveout_percent = -1;
  for (uint32_t step = 0; step < by_threads_.size(); ++step) {
    BlockDemand first = kernel;
    BlockDemand last = kernel;
    first.threads = step * kThreadsInStep + 1;
    last.threads = (step + 1) * kThreadsInStep;
    by_threads_[step] = EntryFor(device, first, last);
  }
  for (uint32_t step = 0; step < by_shared_.size(); ++step) {
    BlockDemand first = kernel;
    BlockDemand last = kernel;
    first.dynamic_shared_bytes = std::max(step * kBytesInStep, shared_offset_) - shared_offset_;
    last.dynamic_shared_bytes = (step + 1) * kBytesInStep - 1 - shared_offset_;
    by_shared_[step] = EntryFor(device, first, last);
  }
}

}  // namespace launchgate
