#include "lib/policy/plan.h"

#include <algorithm>

#include "lib/policy/assess/assess.h"
#include "lib/policy/shape.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

class Planner {
 public:
  Planner(const KernelModel& model, const LaunchSpec& spec) : model_(model), spec_(spec) {}

  // As cuOccupancyMaxPotentialBlockSize: the largest block among those with most threads resident.
  void BestBlock(v1::Plan* plan) const {
    uint64_t most = 0;
    for (const uint32_t threads : BlockSizes()) {
      const uint32_t blocks = Blocks(Demand(threads));
      const bool allowed = model_.kernel.required_block == kNoShape ||
                           threads == Volume(model_.kernel.required_block);
      if (allowed && blocks != 0 && uint64_t{blocks} * threads >= most) {
        if (uint64_t{blocks} * threads > most) plan->clear_tied_block_sizes();
        plan->add_tied_block_sizes(threads);
        most = uint64_t{blocks} * threads;
        plan->set_best_block_size(threads);
        plan->set_min_grid_blocks(blocks * model_.Sms(spec_));
      }
    }
  }

  void SharedMemorySteps(uint64_t threads, v1::Plan* plan) const {
    BlockDemand demand = Demand(threads);
    demand.dynamic_shared_bytes = 0;
    const uint32_t most_blocks = Blocks(demand);
    for (uint32_t blocks = 1; blocks <= most_blocks; ++blocks) {
      const int64_t bytes = LargestPassing(0, model_.max_dynamic_shared_opt_in, [&](int64_t size) {
        demand.dynamic_shared_bytes = size;
        return Blocks(demand) >= blocks;
      });
      v1::SharedMemoryStep* step = plan->add_shared_memory();
      step->set_blocks_per_sm(blocks);
      step->set_max_dynamic_shared_bytes(bytes);
      step->set_needs_opt_in(bytes > model_.max_dynamic_shared);
    }
  }

  void Clusters(uint32_t blocks_per_sm, v1::Plan* plan) const {
    const auto largest = [&](bool non_portable) {
      uint32_t size = blocks_per_sm == 0 ? 0 : model_.MaxClusterSize(non_portable);
      if (model_.kernel.required_cluster != kNoShape) {
        const uint64_t required = Volume(model_.kernel.required_cluster);
        return required <= size ? static_cast<uint32_t>(required) : 0;
      }
      while (size > 0 && model_.ActiveClusters(blocks_per_sm, size) == 0) --size;
      return size;
    };
    if (model_.Sms(spec_) < model_.device.sm_count) return;
    plan->set_max_portable_cluster_size(largest(false));
    if (!model_.device.cluster_launch || model_.known_cluster_size != 0) {
      plan->set_max_cluster_size(largest(true));
    }
  }

  void Curves(uint64_t threads, uint32_t most_registers, v1::Plan* plan) const {
    for (const uint32_t size : BlockSizes()) Point(size, Demand(size), plan->add_by_block_size());
    // Registers are handed out in steps of 8.
    for (uint32_t step = 8; step < most_registers + 8; step += 8) {
      BlockDemand demand = Demand(threads);
      demand.registers_per_thread = std::min(step, most_registers);
      Point(demand.registers_per_thread, demand, plan->add_by_registers());
    }
    const uint32_t most_bytes = model_.max_dynamic_shared_opt_in;
    for (uint32_t step = 0; step < most_bytes + 1024; step += 1024) {
      BlockDemand demand = Demand(threads);
      demand.dynamic_shared_bytes = std::min(step, most_bytes);
      Point(demand.dynamic_shared_bytes, demand, plan->add_by_shared_bytes());
    }
  }

 private:
  // Whole warps, the kernel's own limit and its required size, ascending.
  std::vector<uint32_t> BlockSizes() const {
    std::vector<uint32_t> sizes;
    const uint32_t warp = model_.device.warp_size;
    for (uint32_t size = warp; size < model_.max_threads; size += warp) sizes.push_back(size);
    for (const uint64_t size :
         {uint64_t{model_.max_threads}, Volume(model_.kernel.required_block)}) {
      if (size != 0 && size <= model_.max_threads) sizes.push_back(size);
    }
    std::ranges::sort(sizes);
    sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
    return sizes;
  }

  BlockDemand Demand(uint64_t threads) const {
    return model_.Demand(threads, spec_.dynamic_shared_bytes, spec_.shared_carveout_percent);
  }

  uint32_t Blocks(const BlockDemand& demand) const {
    return BlocksPerSm(model_.device, demand).blocks;
  }

  void Point(uint32_t value, const BlockDemand& demand, v1::OccupancyPoint* point) const {
    point->set_value(value);
    point->set_blocks_per_sm(Blocks(demand));
    point->set_fraction(model_.OccupancyFraction(point->blocks_per_sm(), demand.threads));
  }

  const KernelModel& model_;
  const LaunchSpec& spec_;
};

// Fills in the shapes that the caller left out.
void FillInShapes(const KernelModel& model, const v1::Launch& launch, uint32_t best_block_size,
                  LaunchSpec* spec) {
  if (launch.block().empty()) {
    const Dim3 declared = spec->contract ? spec->contract->exact_block : kNoShape;
    spec->block = model.kernel.required_block != kNoShape ? model.kernel.required_block : declared;
    if (spec->block == kNoShape) spec->block = {std::max(best_block_size, 1U), 1, 1};
    if (spec->cluster == kNoShape && model.kernel.explicit_cluster) {
      spec->cluster =
          model.kernel.required_cluster != kNoShape ? model.kernel.required_cluster : Dim3{};
    }
  }
  const Dim3 cluster = spec->cluster != kNoShape ? spec->cluster : model.kernel.required_cluster;
  if (launch.grid().empty() && Volume(cluster) != 0 && !model.kernel.blocks_are_clusters) {
    spec->grid = cluster;
    // Whoever launches a kernel that requires a large cluster sets the attribute for that.
    spec->non_portable_cluster |= Volume(model.kernel.required_cluster) > kPortableClusterSize;
  }
}

// Null where a block of this size does not launch.
const v1::OccupancyPoint* PointAt(const v1::Plan& plan, uint32_t threads) {
  const Dim3 required = ShapeOf(plan.verdict().envelope().required_block());
  if (required != kNoShape && Volume(required) != threads) return nullptr;
  const auto found = std::ranges::find(plan.by_block_size(), threads, &v1::OccupancyPoint::value);
  return found != plan.by_block_size().end() && found->blocks_per_sm() != 0 ? &*found : nullptr;
}

// The threads that are resident with blocks of this size, over those with the best size.
double ShareOfBest(const v1::Plan& plan, uint32_t threads) {
  const auto resident = [&](uint32_t size) {
    const v1::OccupancyPoint* point = PointAt(plan, size);
    return point != nullptr ? static_cast<double>(point->blocks_per_sm()) * size : 0;
  };
  return resident(threads) / std::max(resident(plan.best_block_size()), 1.0);
}

}  // namespace

void SetCommonBlockSize(google::protobuf::RepeatedPtrField<v1::Plan>* plans) {
  std::vector<v1::Plan*> with_figures;
  for (v1::Plan& plan : *plans) {
    if (plan.best_block_size() != 0) with_figures.push_back(&plan);
  }
  if (plans->size() < 2 || with_figures.empty()) return;
  uint32_t chosen = 0;
  double best_share = 0;
  for (const v1::Plan* owner : with_figures) {
    for (const v1::OccupancyPoint& point : owner->by_block_size()) {
      double least = 1;
      for (const v1::Plan* plan : with_figures)
        least = std::min(least, ShareOfBest(*plan, point.value()));
      if (least > 0 && std::pair(least, point.value()) > std::pair(best_share, chosen)) {
        best_share = least;
        chosen = point.value();
      }
    }
  }
  for (v1::Plan* plan : with_figures) {
    plan->set_common_block_size(chosen);
    plan->set_common_block_occupancy(chosen != 0 ? PointAt(*plan, chosen)->fraction() : 0);
  }
}

absl::StatusOr<LaunchSpec> ParseOpenLaunch(v1::Launch launch) {
  if (launch.grid().empty()) launch.add_grid(1);
  if (launch.block().empty()) launch.add_block(1);
  return ParseLaunch(launch);
}

LaunchSpec CompleteLaunch(const KernelModel& model, const v1::Launch& launch, LaunchSpec spec) {
  v1::Plan plan;
  if (launch.block().empty() && model.occupancy_known) Planner(model, spec).BestBlock(&plan);
  FillInShapes(model, launch, plan.best_block_size(), &spec);
  return spec;
}

void WritePlan(const ResolvedKernel& resolved, const v1::Launch& launch, LaunchSpec spec,
               const Conditions& conditions, v1::Plan* plan) {
  const KernelModel& model = resolved.model;
  const Planner planner(model, spec);
  const bool computable = model.kernel.found && model.occupancy_known;
  if (computable) planner.BestBlock(plan);
  FillInShapes(model, launch, plan->best_block_size(), &spec);
  *plan->mutable_launch() = launch;
  CopyAdjustableFields(spec, plan->mutable_launch());
  WriteVerdict(resolved, plan->launch(), spec, conditions, plan->mutable_verdict());
  if (!computable) return;

  const Assessment assessment = Assess(model, spec, conditions);
  const v1::Residency& residency = plan->verdict().residency();
  if (residency.has_cooperative_block_limit()) {
    plan->set_max_cooperative_grid_blocks(residency.cooperative_block_limit());
  }
  planner.SharedMemorySteps(assessment.threads_per_block, plan);
  planner.Clusters(assessment.blocks_per_sm.value_or(0), plan);
  planner.Curves(assessment.threads_per_block, resolved.device.caps().registers_per_thread(), plan);
}

}  // namespace launchgate
