#include "lib/policy/assess/model.h"

#include <algorithm>

#include "lib/base/arithmetic.h"

namespace launchgate {
namespace {

uint32_t Remainder(uint32_t whole, uint32_t used) { return whole - std::min(whole, used); }

}  // namespace

KernelModel::KernelModel(const DeviceLimits& device, const ModuleTraits& module,
                         const KernelTraits& kernel)
    : device(device),
      module(module),
      kernel(kernel),
      architecture(ArchitectureOf(device.compute_capability)),
      occupancy_known(OccupancyIsKnown(device) && !module.compiled_for_stand_in),
      max_threads_by_registers(occupancy_known
                                   ? MaxThreadsByRegisters(device, kernel.registers_per_thread)
                                   : device.max_threads_per_block),
      max_threads(max_threads_by_registers),
      max_dynamic_shared(Remainder(device.shared_bytes_per_block, kernel.static_shared_bytes)),
      max_dynamic_shared_opt_in(
          Remainder(device.shared_bytes_per_block_opt_in, kernel.static_shared_bytes)),
      known_cluster_size(architecture.max_cluster_size) {
  if (kernel.launch_bound_threads != 0) {
    max_threads = std::min(max_threads, kernel.launch_bound_threads);
  }
  if (kernel.driver_max_threads != 0 && kernel.driver_max_threads < max_threads) {
    max_threads = max_threads_by_registers = kernel.driver_max_threads;
  }
  // The driver opts in by itself for a kernel whose static shared memory passes the default.
  if (kernel.static_shared_bytes > device.shared_bytes_per_block) {
    max_dynamic_shared = max_dynamic_shared_opt_in;
  }
  if (!device.cluster_table.empty()) {
    const std::span<const int32_t> sizes = device.cluster_table.back();
    known_cluster_size = std::ranges::find(sizes, 0) - sizes.begin();
  }
}

uint32_t KernelModel::MaxClusterSize(bool non_portable) const {
  if (!device.cluster_launch) return 0;
  uint32_t size = known_cluster_size != 0 ? known_cluster_size : kPortableClusterSize;
  if (!non_portable) size = std::min(size, kPortableClusterSize);
  return kernel.max_cluster_rank != 0 ? std::min(size, kernel.max_cluster_rank) : size;
}

double KernelModel::OccupancyFraction(uint32_t blocks_per_sm, uint64_t threads) const {
  const auto warps = static_cast<double>(DivideUp(threads, device.warp_size));
  return blocks_per_sm * warps * device.warp_size / device.max_threads_per_sm;
}

}  // namespace launchgate
