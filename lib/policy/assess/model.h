#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "lib/base/architectures.h"
#include "lib/policy/assess/inputs.h"
#include "lib/policy/assess/occupancy.h"

namespace launchgate {

inline constexpr uint32_t kPortableClusterSize = 8;
// The most that any GPU is known to allow with the non-portable attribute.
inline constexpr uint32_t kLargestKnownClusterSize = 16;
inline constexpr uint64_t kMaxLocalBytesPerThread = 523712;
// A new context already holds this much stack for every thread.
inline constexpr uint64_t kDefaultStackBytes = 1024;

// One kernel of one module on one device: all that does not depend on the launch. Immutable, so
// safe from many threads.
struct KernelModel {
  KernelModel(const DeviceLimits& device, const ModuleTraits& module, const KernelTraits& kernel);

  BlockDemand Demand(uint64_t threads, uint64_t dynamic_shared_bytes, int carveout_percent) const {
    return {threads,
            kernel.registers_per_thread,
            kernel.barriers,
            kernel.static_shared_bytes,
            dynamic_shared_bytes,
            carveout_percent};
  }
  // The most that this launch could have, given the attribute that its launcher set.
  uint64_t MaxDynamicSharedBytes(const LaunchSpec& launch) const {
    if (launch.shared_limit_bytes.has_value()) {
      return std::min<uint64_t>(*launch.shared_limit_bytes, max_dynamic_shared_opt_in);
    }
    return launch.shared_opt_in ? max_dynamic_shared_opt_in : max_dynamic_shared;
  }
  std::optional<uint64_t> SpillBytes(const LaunchSpec& launch) const {
    return kernel.spill_bytes.has_value() ? kernel.spill_bytes : launch.known_spill_bytes;
  }
  // The SMs that the job sees; 0 where that is not known.
  uint32_t Sms(const LaunchSpec& launch) const {
    if (device.sm_count == 0) return launch.sm_count;
    return launch.sm_count != 0 ? std::min(launch.sm_count, device.sm_count) : device.sm_count;
  }
  // Local memory is reserved for at least these.
  uint64_t ResidentThreads(const LaunchSpec& launch) const {
    return uint64_t{Sms(launch)} * device.max_threads_per_sm;
  }
  // Absent where the device has no measured table.
  std::optional<uint32_t> ActiveClusters(uint32_t blocks_per_sm, uint64_t size) const {
    const auto& table = device.cluster_table;
    if (table.empty()) return std::nullopt;
    if (blocks_per_sm == 0 || size == 0) return 0;
    const std::span<const int32_t> by_size =
        table[std::min<size_t>(blocks_per_sm, table.size()) - 1];
    return size <= by_size.size() ? by_size[size - 1] : 0;
  }
  // The largest size that is known to launch; 0 without clusters.
  uint32_t MaxClusterSize(bool non_portable) const;
  // Resident warps over the most that an SM holds.
  double OccupancyFraction(uint32_t blocks_per_sm, uint64_t threads) const;

  DeviceLimits device;
  ModuleTraits module;
  KernelTraits kernel;
  Architecture architecture;

  bool occupancy_known;
  uint32_t max_threads_by_registers;
  // The least of the device's, the registers' and the launch bounds' limit.
  uint32_t max_threads;
  uint32_t max_dynamic_shared;
  uint32_t max_dynamic_shared_opt_in;
  // The largest non-portable cluster, measured or published; 0 where it is not known.
  uint32_t known_cluster_size;
};

}  // namespace launchgate
