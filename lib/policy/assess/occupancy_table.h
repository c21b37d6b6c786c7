#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "lib/policy/assess/occupancy.h"

namespace launchgate {

// The occupancy calculator's answers for one kernel, worked out ahead of time. That takes about as
// long as 4,000 calculations, so only prepared checks have one.
//
// A block's threads and its shared memory limit occupancy independently, so there is a row for each
// and the lower one holds.
class OccupancyTable {
 public:
  static constexpr uint32_t kMostThreads = 4096;
  static constexpr uint32_t kMostSharedBytes = 256 << 10;

  // It has no answers.
  OccupancyTable() = default;
  // `kernel` gives the registers, the barriers and the static shared bytes. Needs
  // OccupancyIsKnown(device).
  OccupancyTable(const DeviceLimits& device, BlockDemand kernel);

  // What BlocksPerSm gives with the default carveout, where the table has that.
  std::optional<BlockCount> Find(uint64_t threads, uint64_t dynamic_shared_bytes) const {
    if (threads == 0 || threads > kMostThreads || dynamic_shared_bytes > kMostSharedBytes ||
        ByThreads(threads).limiters == 0 || ByShared(dynamic_shared_bytes).limiters == 0) {
      return std::nullopt;
    }
    return At(threads, dynamic_shared_bytes);
  }

  // The same for values within the two bounds. It gives no blocks where the table has no answer.
  BlockCount At(uint32_t threads, uint32_t dynamic_shared_bytes) const {
    const Entry& a = ByThreads(threads);
    const Entry& b = ByShared(dynamic_shared_bytes);
    // In arithmetic, since a branch on which is lower is hard to predict.
    const uint32_t blocks = std::min<uint32_t>(a.blocks, b.blocks);
    return {blocks,
            a.limiters * uint32_t{a.blocks == blocks} | b.limiters * uint32_t{b.blocks == blocks}};
  }

 private:
  // All zeros where there is no answer.
  struct Entry {
    uint8_t blocks = 0;
    uint8_t limiters = 0;
  };

  // The units in which GPUs allocate threads and shared memory. A step within which the answer
  // changes is left empty, so other units cost only time.
  static constexpr uint32_t kThreadsInStep = 32;
  static constexpr uint32_t kBytesInStep = 128;

  const Entry& ByThreads(uint32_t threads) const {
    return by_threads_[(threads - 1) / kThreadsInStep];
  }
  const Entry& ByShared(uint32_t bytes) const {
    return by_shared_[(bytes + shared_offset_) / kBytesInStep];
  }

  static Entry EntryFor(const DeviceLimits& device, const BlockDemand& first,
                        const BlockDemand& last);

  // Makes the steps of dynamic bytes end where those of a block's whole shared memory do.
  uint32_t shared_offset_ = 0;
  std::array<Entry, kMostThreads / kThreadsInStep> by_threads_;
  std::array<Entry, kMostSharedBytes / kBytesInStep + 1> by_shared_;
};

}  // namespace launchgate
