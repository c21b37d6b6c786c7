#include "lib/policy/advice.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/policy/assess.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

uint32_t Narrow(uint64_t value) {
  return static_cast<uint32_t>(std::min<uint64_t>(value, UINT32_MAX));
}

int LongestAxis(const Dim3& shape) {
  const int longer = shape.y > shape.x ? 1 : 0;
  return shape.z > shape[longer] ? 2 : longer;
}

// Cuts the longest axes until the volume is within `limit`, in whole multiples of `unit`.
Dim3 Shrink(Dim3 shape, uint64_t limit, const Dim3& unit = {}) {
  for (int round = 0; round < 3 && Volume(shape) > limit; ++round) {
    const int axis = LongestAxis({shape.x / unit.x, shape.y / unit.y, shape.z / unit.z});
    shape[axis] = unit[axis];
    shape[axis] =
        Narrow(std::max<uint64_t>(limit / std::max<uint64_t>(Volume(shape), 1), 1) * unit[axis]);
  }
  return shape;
}

// Mends one finding at a time, and lets the policy judge again after each.
class Mender {
 public:
  Mender(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions)
      : model_(model), launch_(launch), conditions_{conditions.free_bytes, std::nullopt} {}

  std::optional<LaunchSpec> Run() {
    // Each round mends a finding or gives up; the bound ends mends that undo one another.
    for (int round = 0; round < 24; ++round) {
      const Assessment now = Assess(model_, launch_, conditions_);
      if (now.decision == v1::DECISION_ADMIT) return launch_;
      const auto findings = now.findings();
      // A change that suits every kernel goes first, since it can clear other findings too.
      if (!std::ranges::any_of(findings, [&](const Finding& f) { return MendSafely(f, now); }) &&
          (findings.empty() || !Mend(findings.front(), now))) {
        break;
      }
    }
    return std::nullopt;
  }

 private:
  bool MendSafely(const Finding& f, const Assessment& now) {
    const ContractSpec contract = launch_.contract.value_or(ContractSpec{});
    switch (f.code) {
      case v1::CODE_REQUIRED_BLOCK:
        launch_.block = model_.required_block;
        return true;
      case v1::CODE_CONTRACT_BLOCK:
        launch_.block = contract.exact_block;
        return true;
      case v1::CODE_CLUSTER_REQUIRED_SHAPE:
        launch_.cluster = model_.required_cluster;
        return true;
      case v1::CODE_CONTRACT_CLUSTER:
        launch_.cluster = contract.cluster;
        return true;
      case v1::CODE_SHARED_MEMORY_NEEDS_OPT_IN:
        launch_.shared_opt_in = true;
        return true;
      case v1::CODE_CLUSTER_SIZE:
        if (launch_.non_portable_cluster || f.requested > model_.MaxClusterSize(true)) return false;
        launch_.non_portable_cluster = true;
        return true;
      case v1::CODE_SHARED_MEMORY_CARVEOUT:
        launch_.shared_carveout_percent = -1;
        return true;
      case v1::CODE_COOPERATIVE_RESIDENCY:
      case v1::CODE_CONTRACT_OCCUPANCY:
        return DropCarveoutIfThatHelps(now);
      case v1::CODE_CONTRACT_COOPERATIVE:
        return !std::exchange(launch_.cooperative, true);
      case v1::CODE_CONTRACT_SHARED_BYTES:
        if (f.requested > f.limit) return false;
        launch_.dynamic_shared_bytes = f.limit;
        return true;
      case v1::CODE_CONTRACT_SHARED_ALIGNMENT:
        launch_.dynamic_shared_bytes = SaturatingProduct(DivideUp(f.requested, f.limit), f.limit);
        return true;
      default:
        return false;
    }
  }

  bool Mend(const Finding& f, const Assessment& now) {
    const Dim3 unit = GridUnit(now);
    switch (f.code) {
      case v1::CODE_GRID_DIM:
        return MendGridAxis(f, unit);
      case v1::CODE_BLOCK_DIM:
      case v1::CODE_CONTRACT_MAX_BLOCK: {
        Dim3 block = now.block;
        block[f.axis] = std::clamp(block[f.axis], 1U, std::max(Narrow(f.limit), 1U));
        return SetBlock(block, now);
      }
      case v1::CODE_THREADS_DEVICE:
      case v1::CODE_THREADS_REGISTERS:
      case v1::CODE_THREADS_LAUNCH_BOUNDS:
        return SetBlock(Shrink(now.block, model_.max_threads), now);
      case v1::CODE_SHARED_MEMORY_LIMIT:
      case v1::CODE_CONTRACT_SHARED_BYTES: {
        const uint64_t alignment =
            launch_.contract ? launch_.contract->dynamic_shared_alignment : 0;
        launch_.dynamic_shared_bytes = f.limit - f.limit % std::max<uint64_t>(alignment, 1);
        return true;
      }
      case v1::CODE_CLUSTER_UNSUPPORTED:
        launch_.non_portable_cluster = false;
        return std::exchange(launch_.cluster, kNoShape) != kNoShape;
      case v1::CODE_CLUSTER_MISSING:
        launch_.cluster = Dim3{};
        return true;
      case v1::CODE_CLUSTER_DIM:
        launch_.cluster[f.axis] = 1;
        return true;
      case v1::CODE_CLUSTER_SIZE:
      case v1::CODE_CLUSTER_RANK:
        return SetCluster(Shrink(now.cluster, model_.MaxClusterSize(true)));
      case v1::CODE_CLUSTER_RESIDENCY:
        return SetCluster(Shrink(now.cluster, Volume(now.cluster) - 1));
      case v1::CODE_CLUSTER_GRID:
        launch_.grid[f.axis] = Narrow(DivideUp(f.requested, f.limit) * f.limit);
        return true;
      case v1::CODE_COOPERATIVE_RESIDENCY: {
        const uint64_t per_entry = std::max<uint64_t>(now.grid_blocks / Volume(launch_.grid), 1);
        launch_.grid = Shrink(launch_.grid, f.limit / per_entry, unit);
        return f.limit != 0;
      }
      case v1::CODE_CONTRACT_COORDINATES: {
        const uint64_t blocks = f.limit / (f.requested / launch_.grid[f.axis]);
        launch_.grid[f.axis] = Narrow(blocks - blocks % unit[f.axis]);
        return true;
      }
      case v1::CODE_CONTRACT_RANK:
        for (auto axis = static_cast<int>(f.limit); axis < 3; ++axis) {
          for (Dim3* shape : {&launch_.grid, &launch_.block}) {
            shape->x = Narrow(uint64_t{shape->x} * std::exchange((*shape)[axis], 1));
          }
        }
        return true;
      default:
        return false;
    }
  }

  // What each axis of the grid must be a multiple of.
  Dim3 GridUnit(const Assessment& now) const {
    if (model_.kernel.blocks_are_clusters()) return {};
    return {std::max(now.cluster.x, 1U), std::max(now.cluster.y, 1U), std::max(now.cluster.z, 1U)};
  }

  bool MendGridAxis(const Finding& f, const Dim3& unit) {
    uint32_t& extent = launch_.grid[f.axis];
    if (extent == 0) {
      extent = 1;
    } else if (f.axis != 0 && launch_.grid.x <= f.limit && extent <= model_.max_grid.x) {
      // Only x is long, and swapping keeps every block.
      std::swap(extent, launch_.grid.x);
    } else {
      extent = Narrow(f.limit - f.limit % unit[f.axis]);
      return extent != 0;
    }
    return true;
  }

  // Grows the grid so that each axis still has at least as many threads.
  bool SetBlock(const Dim3& block, const Assessment& now) {
    if (model_.required_block != kNoShape) return false;
    for (int axis = 0; axis < 3; ++axis) {
      if (block[axis] == 0 || block[axis] >= now.block[axis]) continue;
      const uint64_t threads = uint64_t{launch_.grid[axis]} * now.block[axis];
      launch_.grid[axis] =
          Narrow(std::min<uint64_t>(DivideUp(threads, block[axis]), model_.max_grid[axis]));
    }
    launch_.block = block;
    return true;
  }

  bool SetCluster(const Dim3& cluster) {
    launch_.cluster = cluster;
    return model_.required_cluster == kNoShape;
  }

  bool DropCarveoutIfThatHelps(const Assessment& now) {
    if (launch_.shared_carveout_percent == -1) return false;
    LaunchSpec without = launch_;
    without.shared_carveout_percent = -1;
    if (Assess(model_, without, conditions_).blocks_per_sm <= now.blocks_per_sm) return false;
    launch_ = without;
    return true;
  }

  const KernelModel& model_;
  LaunchSpec launch_;
  // Without the driver's figures, which hold for the launch that it was asked about.
  const Conditions conditions_;
};

// Safety is judged on the net change, however the mending came to it.
void Describe(const KernelModel& model, const LaunchSpec& from, Advice* advice) {
  const LaunchSpec& to = advice->launch;
  const ContractSpec contract = from.contract.value_or(ContractSpec{});
  const auto note = [&](bool safe, std::string change) {
    advice->safe = advice->safe && safe;
    advice->changes.push_back(std::move(change));
  };
  if (to.block != from.block) {
    const bool required = to.block == model.required_block || to.block == contract.exact_block;
    note(required, absl::StrCat("block ", ShapeText(to.block),
                                required ? ", which the kernel requires"
                                         : ": the kernel must not assume its block shape"));
  }
  if (to.grid != from.grid) {
    note(false, absl::StrCat("grid ", ShapeText(to.grid),
                             ": the kernel must still cover its work, and stay within it"));
  }
  if (to.cluster != from.cluster) {
    const bool required = to.cluster != kNoShape &&
                          (to.cluster == model.required_cluster || to.cluster == contract.cluster);
    note(required,
         absl::StrCat(to.cluster == kNoShape ? "no cluster" : "cluster " + ShapeText(to.cluster),
                      required ? ", which the kernel requires"
                               : ": the kernel must not assume its cluster shape"));
  }
  if (to.dynamic_shared_bytes != from.dynamic_shared_bytes) {
    const bool more = to.dynamic_shared_bytes > from.dynamic_shared_bytes;
    note(more, absl::StrCat("dynamic_shared_bytes ", to.dynamic_shared_bytes,
                            more ? "" : ": the kernel must first be changed to use no more"));
  }
  if (to.shared_opt_in != from.shared_opt_in) note(true, "set shared_opt_in");
  if (to.non_portable_cluster != from.non_portable_cluster) {
    note(true, to.non_portable_cluster ? "set non_portable_cluster" : "no non_portable_cluster");
  }
  if (to.shared_carveout_percent != from.shared_carveout_percent) {
    note(true, "leave shared_carveout_percent to the driver");
  }
  if (to.cooperative != from.cooperative) note(true, "set cooperative");
}

}  // namespace

std::optional<Advice> Advise(const KernelModel& model, const LaunchSpec& rejected,
                             const Conditions& conditions) {
  if (!model.has_kernel) return std::nullopt;
  const std::optional<LaunchSpec> admitted = Mender(model, rejected, conditions).Run();
  if (!admitted.has_value()) return std::nullopt;
  Advice advice{.launch = *admitted};
  Describe(model, rejected, &advice);
  // The rules admit the launch as it is where only the driver's own figure rejected it.
  if (advice.changes.empty()) return std::nullopt;
  return advice;
}

}  // namespace launchgate
