#include "lib/policy/assess/assess.h"

#include <algorithm>
#include <utility>

#include "lib/policy/assess/contract.h"
#include "lib/policy/assess/findings.h"
#include "lib/policy/assess/loading.h"
#include "lib/policy/assess/occupancy_table.h"
#include "lib/policy/assess/volume.h"

namespace launchgate {
namespace {

// The faults that differ from their rule's row.
constexpr DriverFault kAttributeRefused{Stage::kArguments, "CUDA_ERROR_INVALID_VALUE"};
constexpr DriverFault kLargeCluster{Stage::kLargeCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE"};
constexpr DriverFault kGridTooLarge{Stage::kCooperative, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"};

constexpr std::string_view kNoSmCount =
    "the verdict rests on the number of SMs, which the profile does not give; name a GPU model, or "
    "set sm_count";

// The driver's rules, one group in each method. docs/evidence.md has the evidence.
class Checker {
 public:
  Checker(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions,
          const OccupancyTable* table, Assessment* out)
      : model_(model),
        device_(model.device),
        kernel_(model.kernel),
        launch_(launch),
        conditions_(conditions),
        table_(table),
        out_(*out),
        findings_(out) {}

  void CheckLaunch() {
    CheckModule(model_, launch_, findings_);
    CheckKernel();
    CheckDemands();
    CheckShapes();
    CheckThreads();
    CheckSharedMemory();
    ComputeOccupancy();
    CheckResidency(CheckCluster());
    CheckCooperative();
    CheckLocalMemory();
    CheckMemory(model_, launch_, conditions_, out_, findings_);
    if (launch_.contract.has_value()) {
      CheckContract(*launch_.contract, model_, launch_, out_, findings_);
    }
    findings_.Decide();
  }

 private:
  // Whether passing a limit is sure to fail the launch. If not, the verdict is at best unknown.
  bool LimitIsCertain(bool certain) {
    if (!certain) {
      findings_.AddUnknown(
          "the launch is over a limit of earlier GPUs, which this architecture may have lifted");
    }
    return certain;
  }

  // For a limit that the device does not report, or that a new mode of launch could get around.
  bool ArchitectureLimitHolds() { return LimitIsCertain(!model_.architecture.preliminary); }

  // For a limit that the device reports. Only the profile of a bare capability that is not in the
  // table has borrowed its figures.
  bool DeviceLimitHolds() {
    return LimitIsCertain(device_.sm_count != 0 || model_.architecture.compute_capability != 0);
  }

  void CheckKernel() {
    out_.stub = kernel_.is_stub;
    out_.grid_sync_fails = kernel_.syncs_grid && !launch_.cooperative;
    const bool missing = !kernel_.found && model_.module.error == LoadError::kNone;
    if (missing || kernel_.has_unresolved_symbol) {
      findings_.Add(Rule::KERNEL_NOT_FOUND);
    } else if (model_.module.relocatable) {
      findings_.AddUnknown(
          "the code is relocatable (-rdc), and a kernel's resources are known only once it is "
          "linked: pass the result of nvcc -dlink");
    }
  }

  void CheckDemands() {
    if (launch_.min_compute_capability > device_.compute_capability) {
      findings_.Add(Rule::COMPUTE_CAPABILITY, launch_.min_compute_capability,
                    device_.compute_capability);
    }
    if (launch_.requires_tensor_cores && !device_.tensor_cores) {
      findings_.Add(Rule::TENSOR_CORES, 1, 0);
    }
    if (launch_.tensor_memory_columns == 0) return;
    const uint32_t columns = device_.tensor_memory_columns;
    if (launch_.tensor_memory_columns <= columns) return;
    if (model_.architecture.compute_capability != 0) {
      findings_.Add(Rule::TENSOR_MEMORY, launch_.tensor_memory_columns, columns);
    } else {
      findings_.AddUnknown("the tensor memory of this architecture is not known");
    }
  }

  void CheckShapes() {
    const bool fixed_block = kernel_.required_block != kNoShape;
    out_.block = fixed_block && launch_.block == Dim3{} ? kernel_.required_block : launch_.block;
    out_.cluster = launch_.cluster == kNoShape ? kernel_.required_cluster : launch_.cluster;
    const Dim3 scale =
        kernel_.blocks_are_clusters && out_.cluster != kNoShape ? out_.cluster : Dim3{};
    out_.threads_per_block = Volume(out_.block);
    out_.grid_blocks = SaturatingProduct(Volume(launch_.grid), Volume(scale));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      const uint32_t grid = launch_.grid[axis];
      // Under .blocksareclusters the driver scales the grid by the cluster twice before it checks.
      const uint64_t factor = std::max<uint64_t>(uint64_t{scale[axis]} * scale[axis], 1);
      if (grid == 0 ||
          (SaturatingProduct(grid, factor) > device_.max_grid[axis] && DeviceLimitHolds())) {
        findings_.Add(Rule::GRID_DIM, grid, device_.max_grid[axis] / factor, axis);
      }
      if (out_.block[axis] == 0 ||
          (out_.block[axis] > device_.max_block[axis] && DeviceLimitHolds())) {
        findings_.Add(Rule::BLOCK_DIM, out_.block[axis], device_.max_block[axis], axis);
      }
    }
    if (fixed_block && out_.block != kernel_.required_block) {
      findings_.AddIfDifferent(Rule::REQUIRED_BLOCK, out_.block, kernel_.required_block);
    }
  }

  void CheckThreads() {
    const uint64_t threads = out_.threads_per_block;
    if (threads <= model_.max_threads) return;
    const uint32_t device_limit = device_.max_threads_per_block;
    const uint32_t bound = kernel_.launch_bound_threads;
    if (threads > device_limit && DeviceLimitHolds()) {
      findings_.Add(Rule::THREADS_DEVICE, threads, device_limit);
    }
    if (bound != 0 && threads > bound) {
      findings_.Add(Rule::THREADS_LAUNCH_BOUNDS, threads, bound);
    }
    if (threads > model_.max_threads_by_registers &&
        model_.max_threads_by_registers < device_limit) {
      findings_.Add(Rule::THREADS_REGISTERS, threads, model_.max_threads_by_registers);
    }
  }

  void CheckSharedMemory() {
    const uint64_t bytes = launch_.dynamic_shared_bytes;
    const uint32_t most = model_.max_dynamic_shared_opt_in;
    const bool attribute_is_set = launch_.shared_opt_in || launch_.shared_limit_bytes.has_value();
    const uint64_t attribute = launch_.shared_limit_bytes.value_or(bytes);
    if (attribute_is_set && attribute > most) {
      // It is cuFuncSetAttribute that fails, before any launch.
      if (ArchitectureLimitHolds()) {
        findings_.AddAs(kAttributeRefused, Rule::SHARED_MEMORY_LIMIT, std::max(attribute, bytes),
                        most);
      }
    } else if (bytes > most) {
      if (ArchitectureLimitHolds()) findings_.Add(Rule::SHARED_MEMORY_LIMIT, bytes, most);
    } else if (!attribute_is_set && bytes > model_.max_dynamic_shared && DeviceLimitHolds()) {
      findings_.Add(Rule::SHARED_MEMORY_NEEDS_OPT_IN, bytes, model_.max_dynamic_shared);
    }
    if (bytes > attribute) findings_.Add(Rule::SHARED_MEMORY_ATTRIBUTE, bytes, attribute);
    const int carveout = launch_.shared_carveout_percent;
    if (carveout < -1 || carveout > 100) {
      findings_.Add(Rule::SHARED_MEMORY_CARVEOUT, int64_t{carveout}, 100);
    }
  }

  BlockCount CountBlocks(uint64_t threads) const {
    const uint64_t bytes = launch_.dynamic_shared_bytes;
    const int carveout = launch_.shared_carveout_percent;
    if (table_ != nullptr && carveout == -1) {
      if (const std::optional<BlockCount> count = table_->Find(threads, bytes)) return *count;
    }
    return BlocksPerSm(device_, model_.Demand(threads, bytes, carveout));
  }

  void ComputeOccupancy() {
    if (!kernel_.found) return;
    const uint64_t threads = out_.threads_per_block;
    // A limit below the default fails the launch, but the driver's occupancy ignores it.
    const bool shared_fits =
        launch_.dynamic_shared_bytes <=
        std::max<uint64_t>(model_.MaxDynamicSharedBytes(launch_), model_.max_dynamic_shared);
    if (!shared_fits) {
      // CheckSharedMemory has said why.
      if (model_.architecture.preliminary) return;
      out_.blocks_per_sm = 0;
      out_.limiters = BitOf(Limiter::kSharedMemory);
    } else if (model_.occupancy_known) {
      const BlockCount count = CountBlocks(threads);
      out_.blocks_per_sm = count.blocks;
      out_.limiters = count.limiters;
    }
    if (conditions_.driver.has_value()) out_.blocks_per_sm = conditions_.driver->blocks_per_sm;
    if (!out_.blocks_per_sm.has_value() && !model_.architecture.preliminary &&
        model_.module.compiled_for_stand_in) {
      CheckWithoutRegisters();
    } else if (!out_.blocks_per_sm.has_value()) {
      findings_.AddUnknown(
          "the toolkit's occupancy calculator does not know this architecture, and no driver "
          "gave a figure");
    } else if (out_.blocks_per_sm == 0 && shared_fits && threads != 0 &&
               threads <= model_.max_threads) {
      findings_.Add(Rule::NO_RESIDENT_BLOCK, 1, 0);
    }
  }

  // A launch is settled if the most and the fewest registers would give the same answer.
  void CheckWithoutRegisters() {
    BlockDemand demand = model_.Demand(out_.threads_per_block, launch_.dynamic_shared_bytes,
                                       launch_.shared_carveout_percent);
    const uint64_t sms = model_.Sms(launch_);
    if (sms != 0) resident_bound_ = BlocksPerSm(device_, demand).blocks * sms;
    demand.registers_per_thread = kMaxRegistersPerThread;
    const uint64_t surely_resident =
        BlocksPerSm(device_, demand).blocks * std::max<uint64_t>(sms, 1);
    const bool wants_occupancy =
        launch_.contract.has_value() && launch_.contract->min_occupancy > 0;
    if (surely_resident < (launch_.cooperative ? out_.grid_blocks : 1) || wants_occupancy ||
        out_.cluster != kNoShape || (launch_.cooperative && kernel_.uses_tensor_memory)) {
      findings_.AddUnknown(
          "the PTX loads, but the verdict rests on its registers, and the compiler here does not "
          "know this GPU; give --ptxas one that does (CUDA 12's, before 7.5), or pass a cubin");
    }
  }

  // Returns whether the launch has clusters of a size that the device may take.
  bool CheckCluster() {
    const Dim3& cluster = out_.cluster;
    if (!device_.cluster_launch) {
      if (cluster != kNoShape && cluster != Dim3{}) {
        findings_.Add(Rule::CLUSTER_UNSUPPORTED, Volume(cluster), 0);
      } else if (cluster != kNoShape || launch_.non_portable_cluster) {
        findings_.AddUnknown(
            "what the driver makes of cluster attributes on a GPU without clusters was never "
            "measured; leave them out");
      }
      return false;
    }
    if (cluster == kNoShape) {
      if (kernel_.explicit_cluster) findings_.Add(Rule::CLUSTER_MISSING, 0, 1);
      return false;
    }
    if (kernel_.required_cluster != kNoShape) {
      findings_.AddIfDifferent(Rule::CLUSTER_REQUIRED_SHAPE, cluster, kernel_.required_cluster);
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (cluster[axis] == 0) {
        findings_.Add(Rule::CLUSTER_DIM, 0, 1, axis);
      } else if (!kernel_.blocks_are_clusters && launch_.grid[axis] % cluster[axis] != 0) {
        findings_.Add(Rule::CLUSTER_GRID, launch_.grid[axis], cluster[axis], axis);
      }
    }
    const uint64_t size = Volume(cluster);
    if (kernel_.max_cluster_rank != 0 && size > kernel_.max_cluster_rank) {
      findings_.Add(Rule::CLUSTER_RANK, size, kernel_.max_cluster_rank);
    }
    uint32_t limit =
        model_.known_cluster_size != 0 ? model_.known_cluster_size : kLargestKnownClusterSize;
    if (!launch_.non_portable_cluster) limit = std::min(limit, kPortableClusterSize);
    if (size <= limit) return size != 0;
    const bool measured = launch_.non_portable_cluster && model_.known_cluster_size != 0;
    if (!measured && !ArchitectureLimitHolds()) return false;
    if (launch_.non_portable_cluster) {
      // The driver checks the non-portable limit last, so a cooperative launch fails before that.
      findings_.AddAs(launch_.cooperative ? kGridTooLarge : kLargeCluster, Rule::CLUSTER_SIZE, size,
                      limit);
    } else {
      findings_.Add(Rule::CLUSTER_SIZE, size, limit);
    }
    return false;
  }

  void CheckResidency(bool clustered) {
    if (!out_.blocks_per_sm.has_value()) return;
    const uint32_t blocks_per_sm = *out_.blocks_per_sm;
    const uint32_t sms = model_.Sms(launch_);
    if (sms != 0 || blocks_per_sm == 0) resident_bound_ = uint64_t{blocks_per_sm} * sms;
    if (!clustered) {
      if (sms != 0) out_.resident_blocks = resident_bound_;
      return;
    }
    const uint64_t size = Volume(out_.cluster);
    std::optional<uint32_t> active = model_.ActiveClusters(blocks_per_sm, size);
    if (conditions_.driver.has_value() && conditions_.driver->active_clusters.has_value()) {
      active = conditions_.driver->active_clusters;
    }
    if (active.has_value()) resident_bound_ = std::min(resident_bound_, *active * size);
    if (active.has_value() && sms == device_.sm_count) {
      out_.active_clusters = active;
      out_.resident_blocks = *active * size;
      if (active == 0 && blocks_per_sm != 0) {
        findings_.Add(Rule::CLUSTER_RESIDENCY, 1, 0);
      }
    } else if (launch_.cooperative || size > kPortableClusterSize || (sms != 0 && size > sms)) {
      // Only a portable cluster is promised to fit, and nothing says how many do at once.
      findings_.AddUnknown(
          active.has_value()
              ? "how many clusters fit in a share of the device's SMs is not known"
              : "the verdict rests on a cluster table, and none was measured for this GPU");
    }
  }

  void CheckCooperative() {
    if (!launch_.cooperative) return;
    if (!device_.cooperative_launch) {
      return findings_.Add(Rule::COOPERATIVE_UNSUPPORTED, 1, 0);
    }
    if (out_.grid_blocks > resident_bound_) {
      findings_.Add(Rule::COOPERATIVE_RESIDENCY, out_.grid_blocks, resident_bound_);
    } else if (model_.Sms(launch_) == 0) {
      // Any GPU has one SM.
      const uint32_t certain = kernel_.uses_tensor_memory ? 1 : out_.blocks_per_sm.value_or(1);
      if (out_.grid_blocks > certain) findings_.AddUnknown(kNoSmCount);
    } else if (kernel_.uses_tensor_memory && !conditions_.driver.has_value() &&
               out_.blocks_per_sm > 1 && out_.grid_blocks > resident_bound_ / *out_.blocks_per_sm) {
      findings_.AddUnknown(
          "how many blocks that use tensor memory share an SM is known only to the driver; ask a "
          "live GPU to confirm");
    }
  }

  void CheckLocalMemory() {
    const uint64_t bytes = kernel_.local_bytes_per_thread;
    if (bytes > kMaxLocalBytesPerThread && ArchitectureLimitHolds()) {
      findings_.Add(Rule::LOCAL_MEMORY_PER_THREAD, bytes, kMaxLocalBytesPerThread);
    }
    if (bytes > kDefaultStackBytes) {
      // A green context reserves for every SM of the GPU, and not only for its share.
      const uint64_t sms = std::max(device_.sm_count, model_.Sms(launch_));
      out_.local_bytes = SaturatingProduct(bytes, sms * device_.max_threads_per_sm);
      if (model_.Sms(launch_) == 0) findings_.AddUnknown(kNoSmCount);
    }
  }

  const KernelModel& model_;
  const DeviceLimits& device_;
  const KernelTraits& kernel_;
  const LaunchSpec& launch_;
  const Conditions& conditions_;
  const OccupancyTable* table_;
  Assessment& out_;
  Findings findings_;
  // No more blocks than this are resident at once, even where the exact figure is not known.
  uint64_t resident_bound_ = kSaturated;
};

}  // namespace

Assessment Assess(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions,
                  const OccupancyTable* table) {
  Assessment assessment;
  Checker(model, launch, conditions, table, &assessment).CheckLaunch();
  return assessment;
}

Assessment AssessLoad(const KernelModel& model, const LaunchSpec& launch,
                      const Conditions& conditions) {
  Assessment assessment;
  Findings findings(&assessment);
  CheckModule(model, launch, findings);
  CheckMemory(model, launch, conditions, assessment, findings);
  findings.Decide();
  return assessment;
}

}  // namespace launchgate
