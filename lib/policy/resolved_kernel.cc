#include "lib/policy/resolved_kernel.h"

#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

Dim3 AxisLimits(const google::protobuf::RepeatedField<int32_t>& axes) {
  Dim3 limits = kNoShape;
  for (int axis = 0; axis < std::min(axes.size(), 3); ++axis) limits[axis] = axes[axis];
  return limits;
}

auto ClusterRows(const v1::CudaDeviceCaps& caps) {
  absl::InlinedVector<std::span<const int32_t>, 8> rows;
  for (const v1::ClusterOccupancy& row : caps.cluster_table()) {
    rows.emplace_back(row.active_clusters().data(), row.active_clusters_size());
  }
  return rows;
}

DeviceLimits LimitsOf(const v1::Device& device,
                      std::span<const std::span<const int32_t>> cluster_table) {
  const v1::CudaDeviceCaps& caps = device.caps();
  DeviceLimits limits;
  limits.compute_capability = CapabilityOf(caps);
  limits.driver_version = ParseVersion(caps.driver_cuda_version());
  limits.live = device.source() == v1::SOURCE_LIVE;
  limits.compute_prohibited = caps.compute_mode() == v1::COMPUTE_MODE_PROHIBITED;
  limits.cooperative_launch = caps.cooperative_launch();
  limits.cluster_launch = caps.cluster_launch();
  limits.tensor_cores = caps.derived().tensor_cores();
  limits.tensor_memory_columns = caps.derived().tensor_memory_columns();
  limits.total_memory_bytes =
      caps.total_memory_bytes() != 0 ? caps.total_memory_bytes() : UINT64_MAX;
  limits.max_grid = AxisLimits(caps.max_grid());
  limits.max_block = AxisLimits(caps.max_block());
  limits.sm_count = caps.sm_count();
  limits.warp_size = caps.warp_size();
  limits.max_threads_per_block = caps.max_threads_per_block();
  limits.max_threads_per_sm = caps.max_threads_per_sm();
  limits.max_blocks_per_sm = caps.max_blocks_per_sm();
  limits.registers_per_block = caps.registers_per_block();
  limits.registers_per_sm = caps.registers_per_sm();
  limits.shared_bytes_per_block = caps.shared_bytes_per_block();
  limits.shared_bytes_per_block_opt_in = caps.shared_bytes_per_block_opt_in();
  limits.reserved_shared_bytes_per_block = caps.reserved_shared_bytes_per_block();
  limits.shared_bytes_per_sm = caps.shared_bytes_per_sm();
  limits.cluster_table = cluster_table;
  return limits;
}

LoadError ErrorOf(const v1::ModuleFacts& module) {
  switch (module.failure().fault()) {
    case v1::LOAD_FAULT_NOT_A_MODULE:
      return LoadError::kNotAModule;
    case v1::LOAD_FAULT_COMPILE:
      return LoadError::kCompile;
    case v1::LOAD_FAULT_PTX_VERSION:
      return LoadError::kPtxVersion;
    case v1::LOAD_FAULT_NO_IMAGE:
      return LoadError::kNoImage;
    case v1::LOAD_FAULT_DAMAGED:
      return LoadError::kDamaged;
    default:
      return LoadError::kNone;
  }
}

ModuleTraits TraitsOf(const v1::ModuleFacts& module) {
  return {.error = ErrorOf(module),
          .fails_on_any_gpu = module.failure().on_any_gpu(),
          .has_several_images = module.images_size() > 1,
          .relocatable = module.relocatable(),
          .too_new_for_driver = module.too_new_for_driver(),
          .zstd = module.zstd_compressed(),
          .compiled_for_stand_in = !module.stand_in_target().empty(),
          .ptx_version = ParseVersion(module.ptx_version()),
          .toolkit_version = ParseVersion(module.toolkit_version()),
          .global_bytes = module.global_bytes()};
}

KernelTraits TraitsOf(const v1::KernelFacts& kernel) {
  return {
      .found = true,
      .has_unresolved_symbol = !kernel.unresolved_symbol().empty(),
      .explicit_cluster = kernel.explicit_cluster(),
      .blocks_are_clusters = kernel.blocks_are_clusters(),
      .uses_tensor_memory = kernel.uses_tensor_memory(),
      .is_stub = kernel.stub() != v1::STUB_UNSPECIFIED,
      .syncs_grid = kernel.syncs_grid(),
      .registers_per_thread = kernel.registers_per_thread(),
      .static_shared_bytes = kernel.static_shared_bytes(),
      .barriers = kernel.barriers(),
      .launch_bound_threads = kernel.launch_bound_threads(),
      .driver_max_threads = kernel.driver_max_threads(),
      .max_cluster_rank = kernel.max_cluster_rank(),
      .required_block = ShapeOf(kernel.required_block()),
      .required_cluster = ShapeOf(kernel.required_cluster()),
      .local_bytes_per_thread = kernel.local_bytes_per_thread(),
      .spill_bytes = kernel.has_spill_bytes() ? std::optional(kernel.spill_bytes()) : std::nullopt};
}

}  // namespace

ResolvedKernel::ResolvedKernel(const v1::Device& device, const v1::ModuleFacts& module,
                               const v1::KernelFacts* found, std::string_view asked_name)
    : device(device),
      module(module),
      facts(found != nullptr ? *found : v1::KernelFacts::default_instance()),
      name(found != nullptr ? std::string_view(found->name()) : asked_name),
      cluster_rows(ClusterRows(device.caps())),
      model(LimitsOf(device, cluster_rows), TraitsOf(module),
            found != nullptr ? TraitsOf(*found) : KernelTraits{}) {}

std::string_view ChosenTarget(const v1::ModuleFacts& module) {
  for (const v1::Image& image : module.images()) {
    if (image.chosen()) return image.target();
  }
  return "";
}

Conditions ConditionsOf(const v1::Device& device) {
  if (device.source() != v1::SOURCE_LIVE) return {};
  if (!device.has_free_memory_bytes()) return {.free_bytes = std::nullopt};
  return {.free_bytes = device.free_memory_bytes()};
}

}  // namespace launchgate
