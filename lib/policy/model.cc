#include "lib/policy/model.h"

#include <algorithm>

#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

Dim3 LimitsOf(const google::protobuf::RepeatedField<int32_t>& axes) {
  Dim3 limits = kNoShape;
  for (int axis = 0; axis < std::min(axes.size(), 3); ++axis) limits[axis] = axes[axis];
  return limits;
}

uint32_t Remainder(uint32_t whole, uint32_t used) { return whole - std::min(whole, used); }

}  // namespace

KernelModel::KernelModel(const v1::Device& device, const v1::ModuleFacts& module,
                         const v1::KernelFacts* found, std::string_view asked_name)
    : device(device),
      caps(device.caps()),
      module(module),
      kernel(found != nullptr ? *found : v1::KernelFacts::default_instance()),
      has_kernel(found != nullptr),
      name(has_kernel ? std::string_view(kernel.name()) : asked_name),
      compute_capability(CapabilityOf(caps)),
      ptx_version(ParseVersion(module.ptx_version())),
      toolkit_version(ParseVersion(module.toolkit_version())),
      driver_version(ParseVersion(caps.driver_cuda_version())),
      occupancy_known(OccupancyIsKnown(caps)),
      max_grid(LimitsOf(caps.max_grid())),
      max_block(LimitsOf(caps.max_block())),
      required_block(ShapeOf(kernel.required_block())),
      required_cluster(ShapeOf(kernel.required_cluster())),
      max_threads_by_registers(occupancy_known
                                   ? MaxThreadsByRegisters(caps, kernel.registers_per_thread())
                                   : caps.max_threads_per_block()),
      max_threads(max_threads_by_registers),
      max_dynamic_shared(Remainder(caps.shared_bytes_per_block(), kernel.static_shared_bytes())),
      max_dynamic_shared_opt_in(
          Remainder(caps.shared_bytes_per_block_opt_in(), kernel.static_shared_bytes())) {
  if (kernel.launch_bound_threads() != 0) {
    max_threads = std::min(max_threads, kernel.launch_bound_threads());
  }
  if (kernel.driver_max_threads() != 0 && kernel.driver_max_threads() < max_threads) {
    max_threads = max_threads_by_registers = kernel.driver_max_threads();
  }
  // The driver opts in by itself for a kernel whose static shared memory passes the default.
  if (kernel.static_shared_bytes() > static_cast<uint32_t>(caps.shared_bytes_per_block())) {
    max_dynamic_shared = max_dynamic_shared_opt_in;
  }
  if (!caps.cluster_table().empty()) {
    const auto& sizes = caps.cluster_table().rbegin()->active_clusters();
    measured_cluster_size = std::ranges::find(sizes, 0) - sizes.begin();
  }
}

BlockDemand KernelModel::Demand(uint64_t threads, uint64_t dynamic_shared_bytes,
                                int carveout_percent) const {
  return {threads,
          kernel.registers_per_thread(),
          kernel.barriers(),
          kernel.static_shared_bytes(),
          dynamic_shared_bytes,
          carveout_percent};
}

std::optional<uint32_t> KernelModel::ActiveClusters(uint32_t blocks_per_sm, uint64_t size) const {
  const auto& table = caps.cluster_table();
  if (table.empty()) return std::nullopt;
  if (blocks_per_sm == 0 || size == 0) return 0;
  const auto row = static_cast<int>(std::min<uint32_t>(blocks_per_sm, table.size()) - 1);
  const auto& by_size = table[row].active_clusters();
  return size <= static_cast<uint64_t>(by_size.size()) ? by_size[static_cast<int>(size - 1)] : 0;
}

uint32_t KernelModel::MaxClusterSize(bool non_portable) const {
  if (!caps.cluster_launch()) return 0;
  uint32_t size = measured_cluster_size != 0 ? measured_cluster_size : kPortableClusterSize;
  if (!non_portable) size = std::min(size, kPortableClusterSize);
  return kernel.max_cluster_rank() != 0 ? std::min(size, kernel.max_cluster_rank()) : size;
}

double KernelModel::OccupancyFraction(uint32_t blocks_per_sm, uint64_t threads) const {
  const auto warps = static_cast<double>(DivideUp(threads, caps.warp_size()));
  return blocks_per_sm * warps * caps.warp_size() / caps.max_threads_per_sm();
}

}  // namespace launchgate
