#include "lib/policy/assess/prepared_model.h"

#include "lib/policy/assess/volume.h"

namespace launchgate {
namespace {

Dim3 Within(const Dim3& shape, const std::array<uint32_t, 3>& most) {
  return {std::min(shape.x, most[0]), std::min(shape.y, most[1]), std::min(shape.z, most[2])};
}

}  // namespace

PreparedModel::PreparedModel(const KernelModel& model)
    : model_(model),
      block_sizes_(Within(model.device.max_block, kMaxBlock)),
      max_threads_(std::min(model.max_threads, OccupancyTable::kMostThreads)),
      max_shared_bytes_{
          std::min(model.max_dynamic_shared, OccupancyTable::kMostSharedBytes),
          std::min(model.max_dynamic_shared_opt_in, OccupancyTable::kMostSharedBytes)},
      max_cluster_size_(model.kernel.blocks_are_clusters ? 0 : model.MaxClusterSize(false)),
      takes_cooperative_(model.device.cooperative_launch && !model.kernel.uses_tensor_memory),
      idle_mask_(model.device.live ? 0 : UINT64_MAX),
      unusable_reading_(model.device.live ? kNoReading : 0),
      table_(model.occupancy_known ? OccupancyTable(model.device, model.Demand(1, 0, -1))
                                   : OccupancyTable()) {
  if (model.kernel.required_block != kNoShape) {
    first_block_ = model.kernel.required_block;
    block_sizes_ = {1, 1, 1};
  }
  const Assessment smallest = launchgate::Assess(model, {.block = first_block_}, {});
  if (smallest.decision != kAdmit || smallest.cluster != kNoShape) return;
  grid_sizes_ = Within(model.device.max_grid, kMaxGrid);
  local_bytes_ = smallest.local_bytes;
  required_bytes_ = SaturatingSum(model.module.global_bytes, local_bytes_);
}

PlainAdmit PreparedModel::AdmitClusters(const PlainLaunch& launch, const Dim3& cluster,
                                        uint64_t free_bytes) const {
  const Dim3& grid = launch.grid;
  const uint64_t size = Volume(cluster);
  if (size == 0 || size > max_cluster_size_ || grid.x % cluster.x != 0 || grid.y % cluster.y != 0 ||
      grid.z % cluster.z != 0) {
    return {};
  }
  PlainAdmit admit = AdmitPlain(launch, free_bytes);
  admit.active_clusters = model_.ActiveClusters(admit.occupancy.blocks, size).value_or(0);
  const uint64_t in_clusters = admit.active_clusters * size;
  const bool fits =
      admit.resident_blocks != 0 && (!launch.cooperative || admit.grid_blocks <= in_clusters);
  admit.resident_blocks = fits ? in_clusters : 0;
  return admit;
}

[[gnu::flatten]] Assessment PreparedModel::AssessOther(const LaunchSpec& launch,
                                                       uint64_t free_bytes) const {
  if (IsPlain(launch)) {
    const PlainAdmit admit = AdmitClusters(PlainPartOf(launch), launch.cluster, free_bytes);
    if (admit.resident_blocks != 0) return ToAssessment(launch, admit);
  }
  return ApplyEveryRule(launch, free_bytes);
}

Conditions PreparedModel::ConditionsFor(uint64_t free_bytes) const {
  if (!model_.device.live) return {};
  return {.free_bytes = free_bytes != kNoReading ? std::optional(free_bytes) : std::nullopt};
}

Assessment PreparedModel::ApplyEveryRule(const LaunchSpec& launch, uint64_t free_bytes) const {
  return launchgate::Assess(model_, launch, ConditionsFor(free_bytes), &table_);
}

}  // namespace launchgate
