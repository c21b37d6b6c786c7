#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "lib/policy/assess/assess.h"
#include "lib/policy/assess/occupancy_table.h"

namespace launchgate {

inline constexpr std::string_view kStaleReason =
    "the device has changed or the daemon has gone: prepare the kernel again";

// With one branch, where == takes three.
inline bool IsNoShape(const Dim3& shape) { return (shape.x | shape.y | shape.z) == 0; }

// A launch that sets no other field of LaunchSpec, as most do not, but perhaps for a cluster.
struct PlainLaunch {
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared_bytes;
  uint64_t memory_budget_bytes;
  bool shared_opt_in;
  bool cooperative;
};

// The figures of an admit, as in Assessment.
struct PlainAdmit {
  uint64_t grid_blocks;
  uint32_t threads_per_block;
  BlockCount occupancy;
  // 0 without clusters.
  uint32_t active_clusters;
  uint64_t resident_blocks;
  uint64_t available_bytes;
};

// A model that is about to be asked many times. It gives what Assess gives, sooner. Immutable, so
// safe from many threads.
//
// If the rules admit the kernel's smallest launch, a plain one needs only to be within limits that
// are worked out ahead. Every other launch, and so every reject, goes through all the rules. The
// short cut is in this header because a call would be a good part of its time.
//
// `free_bytes` is always a live GPU's last reading, or kNoReading. A profile counts as idle.
class PreparedModel {
 public:
  static constexpr uint64_t kNoReading = UINT64_MAX;

  explicit PreparedModel(const KernelModel& model);

  const KernelModel& model() const { return model_; }
  Conditions ConditionsFor(uint64_t free_bytes) const;

  // No allocation and no lock.
  [[gnu::always_inline]] Assessment Assess(const LaunchSpec& launch, uint64_t free_bytes) const {
    if (IsPlain(launch) && IsNoShape(launch.cluster)) [[likely]] {
      const PlainAdmit admit = AdmitPlain(PlainPartOf(launch), free_bytes);
      if (admit.resident_blocks != 0) [[likely]]
        return ToAssessment(launch, admit);
      return ApplyEveryRule(launch, free_bytes);
    }
    return AssessOther(launch, free_bytes);
  }

  // The parts of that, for a caller whose launches are of another type. An admit with no resident
  // blocks means that the rules have to decide.
  [[gnu::always_inline]] PlainAdmit AdmitPlain(const PlainLaunch& launch,
                                               uint64_t free_bytes) const {
    const Dim3& grid = launch.grid;
    const Dim3& block = launch.block;
    if (!IsAmong(grid, {}, grid_sizes_) || !IsAmong(block, first_block_, block_sizes_)) return {};
    const uint32_t threads = block.x * block.y * block.z;
    const uint64_t available =
        std::min(std::min(model_.device.total_memory_bytes, launch.memory_budget_bytes),
                 free_bytes | idle_mask_);
    if (threads > max_threads_ ||
        launch.dynamic_shared_bytes > max_shared_bytes_[launch.shared_opt_in ? 1 : 0] ||
        required_bytes_ > available || free_bytes == unusable_reading_) {
      return {};
    }
    const BlockCount occupancy = table_.At(threads, launch.dynamic_shared_bytes);
    const uint64_t grid_blocks = uint64_t{grid.x} * grid.y * grid.z;
    const uint64_t resident = uint64_t{occupancy.blocks} * model_.device.sm_count;
    if (launch.cooperative && (!takes_cooperative_ || grid_blocks > resident)) return {};
    return {grid_blocks, threads, occupancy, /*active_clusters=*/0, resident, available};
  }
  PlainAdmit AdmitClusters(const PlainLaunch& launch, const Dim3& cluster,
                           uint64_t free_bytes) const;
  Assessment ApplyEveryRule(const LaunchSpec& launch, uint64_t free_bytes) const;

  // Every field is named, so that a new one does not compile until it has been thought of here.
  // driver_may_be_newer counts only with a driver, and known_spill_bytes only with a contract.
  static bool IsPlain(const LaunchSpec& launch) {
    const auto& [grid, block, cluster, dynamic_shared_bytes, shared_opt_in, carveout_percent,
                 non_portable_cluster, cooperative, min_compute_capability, requires_tensor_cores,
                 sm_count, memory_budget_bytes, driver_cuda_version, tensor_memory_columns,
                 contract, driver_may_be_newer, shared_limit_bytes, known_spill_bytes] = launch;
    return carveout_percent == -1 &&
           (min_compute_capability | sm_count | driver_cuda_version | tensor_memory_columns) == 0 &&
           (int{non_portable_cluster} | int{requires_tensor_cores} | int{contract.has_value()} |
            int{shared_limit_bytes.has_value()}) == 0;
  }

  static PlainLaunch PlainPartOf(const LaunchSpec& launch) {
    return {launch.grid,
            launch.block,
            launch.dynamic_shared_bytes,
            launch.memory_budget_bytes,
            launch.shared_opt_in,
            launch.cooperative};
  }

 private:
  // Whether each axis is one of the `sizes` values from `first` on.
  static bool IsAmong(const Dim3& shape, const Dim3& first, const Dim3& sizes) {
    return shape.x - first.x < sizes.x && shape.y - first.y < sizes.y &&
           shape.z - first.z < sizes.z;
  }

  // Kept out of Assess, which then needs fewer registers.
  Assessment AssessOther(const LaunchSpec& launch, uint64_t free_bytes) const;

  [[gnu::always_inline]] Assessment ToAssessment(const LaunchSpec& launch,
                                                 const PlainAdmit& admit) const {
    Assessment out;
    out.decision = kAdmit;
    out.stub = model_.kernel.is_stub;
    out.grid_sync_fails = model_.kernel.syncs_grid && !launch.cooperative;
    out.block = launch.block;
    out.grid_blocks = admit.grid_blocks;
    out.threads_per_block = admit.threads_per_block;
    out.blocks_per_sm = admit.occupancy.blocks;
    out.limiters = admit.occupancy.limiters;
    if (admit.active_clusters != 0) {
      out.cluster = launch.cluster;
      out.active_clusters = admit.active_clusters;
    }
    out.resident_blocks = admit.resident_blocks;
    out.local_bytes = local_bytes_;
    out.available_bytes = admit.available_bytes;
    return out;
  }

  KernelModel model_;
  // The limits of a plain launch. They are also within the table, and low enough that no product of
  // axes overflows. No grid fits them where the smallest launch is not admitted.
  Dim3 grid_sizes_ = kNoShape;
  Dim3 first_block_;
  Dim3 block_sizes_;
  uint32_t max_threads_;
  // Without the opt-in, and with it.
  std::array<uint32_t, 2> max_shared_bytes_;
  uint32_t max_cluster_size_;
  bool takes_cooperative_;
  // With these two, a live GPU and a profile need no branch. A profile's mask has every bit set.
  uint64_t idle_mask_;
  uint64_t unusable_reading_;
  uint64_t local_bytes_ = 0;
  uint64_t required_bytes_ = 0;
  OccupancyTable table_;
};

}  // namespace launchgate
