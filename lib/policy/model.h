#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launchgate/launch.h"
#include "launchgate/v1/device.pb.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/policy/occupancy.h"

namespace launchgate {

inline constexpr uint32_t kPortableClusterSize = 8;
// The most that any GPU is known to allow with the non-portable attribute.
inline constexpr uint32_t kLargestKnownClusterSize = 16;
inline constexpr uint64_t kMaxLocalBytesPerThread = 523712;
// A new context already holds this much stack for every thread.
inline constexpr uint64_t kDefaultStackBytes = 1024;

// One kernel of one module on one device: all that does not depend on the launch.
// It points into its arguments, which must outlive it. Immutable, so safe from many threads.
struct KernelModel {
  // `kernel` is null where the module does not load or lacks `asked_name`.
  KernelModel(const v1::Device& device, const v1::ModuleFacts& module,
              const v1::KernelFacts* kernel, std::string_view asked_name);

  BlockDemand Demand(uint64_t threads, uint64_t dynamic_shared_bytes, int carveout_percent) const;
  uint32_t MaxDynamicSharedBytes(bool opt_in) const {
    return opt_in ? max_dynamic_shared_opt_in : max_dynamic_shared;
  }
  // The SMs that the job sees.
  uint32_t Sms(const LaunchSpec& launch) const {
    const auto all = static_cast<uint32_t>(caps.sm_count());
    return launch.sm_count != 0 ? std::min(launch.sm_count, all) : all;
  }
  // Local memory is reserved for each of these.
  uint64_t ResidentThreads(const LaunchSpec& launch) const {
    return uint64_t{Sms(launch)} * caps.max_threads_per_sm();
  }
  // Absent where the device has no measured table.
  std::optional<uint32_t> ActiveClusters(uint32_t blocks_per_sm, uint64_t size) const;
  // The largest size that is known to launch; 0 without clusters.
  uint32_t MaxClusterSize(bool non_portable) const;
  // Resident warps over the most that an SM holds.
  double OccupancyFraction(uint32_t blocks_per_sm, uint64_t threads) const;

  const v1::Device& device;
  const v1::CudaDeviceCaps& caps;
  const v1::ModuleFacts& module;
  // All zeros unless `has_kernel`.
  const v1::KernelFacts& kernel;
  bool has_kernel;
  // The entry name, or else the name that was asked for.
  std::string_view name;

  // Versions are major * 10 + minor, and 0 where there is none.
  int compute_capability;
  int ptx_version;
  int toolkit_version;
  int driver_version;

  bool occupancy_known;
  Dim3 max_grid;
  Dim3 max_block;
  Dim3 required_block;
  Dim3 required_cluster;
  uint32_t max_threads_by_registers;
  // The least of the device's, the registers' and the launch bounds' limit.
  uint32_t max_threads;
  uint32_t max_dynamic_shared;
  uint32_t max_dynamic_shared_opt_in;
  // The largest cluster in the measured table; 0 without one.
  uint32_t measured_cluster_size = 0;
};

// The driver's own answer to an occupancy call.
struct DriverOccupancy {
  uint32_t blocks_per_sm = 0;
  std::optional<uint32_t> active_clusters;
};

// What is true only at the moment of asking.
struct Conditions {
  // Absent where a live GPU's free memory cannot be read.
  std::optional<uint64_t> free_bytes = UINT64_MAX;
  std::optional<DriverOccupancy> driver;
};

}  // namespace launchgate
