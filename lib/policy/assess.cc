#include "lib/policy/assess.h"

#include <algorithm>

#include "lib/policy/contract.h"
#include "lib/policy/driver_versions.h"
#include "lib/policy/findings.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

constexpr DriverFault kNoDevice{Stage::kContext, "CUDA_ERROR_NO_DEVICE"};
constexpr DriverFault kProhibited{Stage::kContext, "CUDA_ERROR_DEVICE_UNAVAILABLE"};
constexpr DriverFault kInvalidImage{Stage::kLoad, "CUDA_ERROR_INVALID_IMAGE"};
constexpr DriverFault kInvalidPtx{Stage::kLoad, "CUDA_ERROR_INVALID_PTX"};
constexpr DriverFault kNewerPtx{Stage::kLoad, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"};
constexpr DriverFault kNoBinary{Stage::kLoad, "CUDA_ERROR_NO_BINARY_FOR_GPU"};
constexpr DriverFault kNoRoomToLoad{Stage::kLoad, "CUDA_ERROR_OUT_OF_MEMORY"};
constexpr DriverFault kNotFound{Stage::kLookup, "CUDA_ERROR_NOT_FOUND"};
constexpr DriverFault kBadArgument{Stage::kArguments, "CUDA_ERROR_INVALID_VALUE"};
constexpr DriverFault kBadGrid{Stage::kGrid, "CUDA_ERROR_INVALID_VALUE"};
constexpr DriverFault kBadCluster{Stage::kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE"};
constexpr DriverFault kZeroInCluster{Stage::kClusterAxis, "CUDA_ERROR_INVALID_CLUSTER_SIZE"};
constexpr DriverFault kLargeCluster{Stage::kLargeCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE"};
constexpr DriverFault kNotSupported{Stage::kCooperative, "CUDA_ERROR_NOT_SUPPORTED"};
constexpr DriverFault kTooLarge{Stage::kCooperative, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"};
constexpr DriverFault kNoSharedMemory{Stage::kSharedMemory, "CUDA_ERROR_INVALID_VALUE"};
constexpr DriverFault kNoResources{Stage::kRegisters, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"};
constexpr DriverFault kNoRoomToLaunch{Stage::kReservation, "CUDA_ERROR_OUT_OF_MEMORY"};

// A job that can make a context at all can be taken to have this much more.
constexpr uint64_t kNegligibleBytes = 16 << 20;

// The driver's rules, a group to a method. docs/rules.md gives the evidence for each.
class Rules {
 public:
  Rules(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions,
        Assessment* out)
      : model_(model),
        caps_(model.caps),
        kernel_(model.kernel),
        launch_(launch),
        conditions_(conditions),
        out_(*out),
        findings_(out) {}

  void JudgeLoad() {
    Module();
    Memory();
    findings_.Decide();
  }

  void JudgeLaunch() {
    Module();
    Kernel();
    Demands();
    Shapes();
    Threads();
    SharedMemory();
    Occupancy();
    Residency(Cluster());
    Cooperative();
    LocalMemory();
    if (launch_.contract.has_value()) {
      CheckContract(*launch_.contract, model_, launch_, out_, findings_);
    }
    findings_.Decide();
  }

 private:
  void Module() {
    if (caps_.compute_mode() == v1::COMPUTE_MODE_PROHIBITED) {
      findings_.Add(v1::CODE_COMPUTE_PROHIBITED, kProhibited);
    }
    switch (model_.module.failure().fault()) {
      case v1::LOAD_FAULT_NOT_A_MODULE:
        return findings_.Add(v1::CODE_NOT_A_MODULE, kInvalidImage);
      case v1::LOAD_FAULT_DAMAGED:
        return findings_.Add(v1::CODE_MODULE_DAMAGED, kInvalidImage);
      case v1::LOAD_FAULT_NO_IMAGE:
        return findings_.Add(v1::CODE_NO_IMAGE, kNoBinary);
      case v1::LOAD_FAULT_COMPILE:
        Versions();
        return findings_.Add(v1::CODE_MODULE_COMPILE, kInvalidPtx);
      default:
        return Versions();
    }
  }

  void Versions() {
    const int job = launch_.driver_cuda_version;
    const int driver = job != 0 ? job : model_.driver_version;
    // Where the job's driver has itself tried the module, its answer goes before any table.
    const bool tried = job == 0 && model_.device.source() == v1::SOURCE_LIVE;
    if (job != 0 && job < FirstCudaFor(model_.compute_capability)) {
      findings_.Add(v1::CODE_DRIVER_VERSION, kNoDevice, job,
                    FirstCudaFor(model_.compute_capability));
    } else if (driver != 0 && driver / 10 < model_.toolkit_version / 10) {
      if (tried && !model_.module.too_new_for_driver()) {
        findings_.Doubt(
            "the cubin is from a later major release of CUDA than the driver, which reads it but "
            "is not promised to run it");
      } else {
        findings_.Add(v1::CODE_DRIVER_VERSION, kInvalidImage, driver,
                      model_.toolkit_version - model_.toolkit_version % 10);
      }
    }
    const int newest = driver != 0 ? NewestPtx(driver) : 0;
    const bool refused = model_.module.failure().fault() == v1::LOAD_FAULT_PTX_VERSION;
    if (tried ? refused : newest != 0 && model_.ptx_version > newest) {
      findings_.Add(v1::CODE_PTX_VERSION, kNewerPtx, model_.ptx_version, newest);
    } else if (refused) {
      findings_.Doubt(
          "the PTX version is newer than the compiler here, and the job's driver may take it");
    }
  }

  void Kernel() {
    const bool missing = !model_.has_kernel && !model_.module.has_failure();
    if (missing || !kernel_.unresolved_symbol().empty()) {
      findings_.Add(v1::CODE_KERNEL_NOT_FOUND, kNotFound);
    } else if (model_.module.relocatable()) {
      findings_.Doubt(
          "the code is relocatable (-rdc), and a kernel's resources are known only once it is "
          "linked: pass the result of nvcc -dlink");
    }
  }

  void Demands() {
    if (launch_.min_compute_capability > model_.compute_capability) {
      findings_.Add(v1::CODE_COMPUTE_CAPABILITY, kCallersRule, launch_.min_compute_capability,
                    model_.compute_capability);
    }
    if (launch_.requires_tensor_cores && !caps_.derived().tensor_cores()) {
      findings_.Add(v1::CODE_TENSOR_CORES, kCallersRule, 1, 0);
    }
    if (launch_.tensor_memory_columns == 0) return;
    const auto columns = static_cast<uint32_t>(caps_.derived().tensor_memory_columns());
    if (launch_.tensor_memory_columns <= columns) return;
    if (model_.occupancy_known) {
      findings_.Add(v1::CODE_TENSOR_MEMORY, kCallersRule, launch_.tensor_memory_columns, columns);
    } else {
      findings_.Doubt("the tensor memory of this architecture is not known");
    }
  }

  void Shapes() {
    const bool fixed_block = model_.required_block != kNoShape;
    out_.block = fixed_block && launch_.block == Dim3{} ? model_.required_block : launch_.block;
    out_.cluster = launch_.cluster == kNoShape ? model_.required_cluster : launch_.cluster;
    const Dim3 scale =
        kernel_.blocks_are_clusters() && out_.cluster != kNoShape ? out_.cluster : Dim3{};
    out_.threads_per_block = Volume(out_.block);
    out_.grid_blocks = SaturatingProduct(Volume(launch_.grid), Volume(scale));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      const uint32_t grid = launch_.grid[axis];
      // Under .blocksareclusters the driver scales the grid by the cluster twice before it checks.
      const uint64_t factor = std::max<uint64_t>(uint64_t{scale[axis]} * scale[axis], 1);
      if (grid == 0 || SaturatingProduct(grid, factor) > model_.max_grid[axis]) {
        findings_.Add(v1::CODE_GRID_DIM, kBadGrid, grid, model_.max_grid[axis] / factor, axis);
      }
      if (out_.block[axis] == 0 || out_.block[axis] > model_.max_block[axis]) {
        findings_.Add(v1::CODE_BLOCK_DIM, kBadArgument, out_.block[axis], model_.max_block[axis],
                      axis);
      }
    }
    if (fixed_block && out_.block != model_.required_block) {
      findings_.AddIfDifferent(v1::CODE_REQUIRED_BLOCK, kBadArgument, out_.block,
                               model_.required_block);
    }
  }

  void Threads() {
    const uint64_t threads = out_.threads_per_block;
    if (threads <= model_.max_threads) return;
    const auto device_limit = static_cast<uint32_t>(caps_.max_threads_per_block());
    const uint32_t bound = kernel_.launch_bound_threads();
    if (threads > device_limit) {
      findings_.Add(v1::CODE_THREADS_DEVICE, kBadArgument, threads, device_limit);
    }
    if (bound != 0 && threads > bound) {
      findings_.Add(v1::CODE_THREADS_LAUNCH_BOUNDS, kBadArgument, threads, bound);
    }
    if (threads > model_.max_threads_by_registers &&
        model_.max_threads_by_registers < device_limit) {
      findings_.Add(v1::CODE_THREADS_REGISTERS, kNoResources, threads,
                    model_.max_threads_by_registers);
    }
  }

  void SharedMemory() {
    const uint64_t bytes = launch_.dynamic_shared_bytes;
    if (bytes > model_.max_dynamic_shared_opt_in) {
      // With an opt-in it is cuFuncSetAttribute that fails, before any launch.
      findings_.Add(v1::CODE_SHARED_MEMORY_LIMIT,
                    launch_.shared_opt_in ? kBadArgument : kNoSharedMemory, bytes,
                    model_.max_dynamic_shared_opt_in);
    } else if (!launch_.shared_opt_in && bytes > model_.max_dynamic_shared) {
      findings_.Add(v1::CODE_SHARED_MEMORY_NEEDS_OPT_IN, kNoSharedMemory, bytes,
                    model_.max_dynamic_shared);
    }
    const int carveout = launch_.shared_carveout_percent;
    if (carveout < -1 || carveout > 100) {
      findings_.Add(v1::CODE_SHARED_MEMORY_CARVEOUT, kBadArgument, int64_t{carveout}, 100);
    }
  }

  void Occupancy() {
    if (!model_.has_kernel) return;
    const uint64_t threads = out_.threads_per_block;
    const bool shared_fits =
        launch_.dynamic_shared_bytes <= model_.MaxDynamicSharedBytes(launch_.shared_opt_in);
    if (!shared_fits) {
      out_.blocks_per_sm = 0;
      out_.limiters = 1U << v1::LIMITER_SHARED_MEMORY;
    } else if (model_.occupancy_known) {
      const BlockCount count = BlocksPerSm(
          caps_,
          model_.Demand(threads, launch_.dynamic_shared_bytes, launch_.shared_carveout_percent));
      out_.blocks_per_sm = count.blocks;
      out_.limiters = count.limiters;
    }
    if (conditions_.driver.has_value()) out_.blocks_per_sm = conditions_.driver->blocks_per_sm;
    if (!out_.blocks_per_sm.has_value()) {
      findings_.Doubt(
          "the toolkit's occupancy calculator does not know this architecture, and no driver "
          "gave a figure");
    } else if (out_.blocks_per_sm == 0 && shared_fits && threads != 0 &&
               threads <= model_.max_threads) {
      findings_.Add(v1::CODE_NO_RESIDENT_BLOCK, kNoResources, 1, 0);
    }
  }

  // Returns whether the launch has clusters of a size that the device may take.
  bool Cluster() {
    const Dim3& cluster = out_.cluster;
    if (!caps_.cluster_launch()) {
      if (cluster != kNoShape && cluster != Dim3{}) {
        findings_.Add(v1::CODE_CLUSTER_UNSUPPORTED, kBadCluster, Volume(cluster), 0);
      } else if (cluster != kNoShape || launch_.non_portable_cluster) {
        findings_.Doubt(
            "what the driver makes of cluster attributes on a GPU without clusters was never "
            "measured; leave them out");
      }
      return false;
    }
    if (cluster == kNoShape) {
      if (kernel_.explicit_cluster()) findings_.Add(v1::CODE_CLUSTER_MISSING, kBadCluster, 0, 1);
      return false;
    }
    if (model_.required_cluster != kNoShape) {
      findings_.AddIfDifferent(v1::CODE_CLUSTER_REQUIRED_SHAPE, kBadCluster, cluster,
                               model_.required_cluster);
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (cluster[axis] == 0) {
        findings_.Add(v1::CODE_CLUSTER_DIM, kZeroInCluster, 0, 1, axis);
      } else if (!kernel_.blocks_are_clusters() && launch_.grid[axis] % cluster[axis] != 0) {
        findings_.Add(v1::CODE_CLUSTER_GRID, kBadCluster, launch_.grid[axis], cluster[axis], axis);
      }
    }
    const uint64_t size = Volume(cluster);
    if (kernel_.max_cluster_rank() != 0 && size > kernel_.max_cluster_rank()) {
      findings_.Add(v1::CODE_CLUSTER_RANK, kBadCluster, size, kernel_.max_cluster_rank());
    }
    uint32_t limit =
        model_.measured_cluster_size != 0 ? model_.measured_cluster_size : kLargestKnownClusterSize;
    if (!launch_.non_portable_cluster) limit = std::min(limit, kPortableClusterSize);
    if (size > limit) {
      // The driver checks the non-portable limit last, by when a cooperative launch has not fitted.
      const DriverFault& late = launch_.cooperative ? kTooLarge : kLargeCluster;
      findings_.Add(v1::CODE_CLUSTER_SIZE, launch_.non_portable_cluster ? late : kBadCluster, size,
                    limit);
    }
    return size != 0 && size <= limit;
  }

  void Residency(bool clustered) {
    if (!out_.blocks_per_sm.has_value()) return;
    const uint32_t blocks_per_sm = *out_.blocks_per_sm;
    const uint32_t sms = model_.Sms(launch_);
    resident_bound_ = uint64_t{blocks_per_sm} * sms;
    if (!clustered) {
      out_.resident_blocks = resident_bound_;
      return;
    }
    const uint64_t size = Volume(out_.cluster);
    std::optional<uint32_t> active = model_.ActiveClusters(blocks_per_sm, size);
    if (conditions_.driver.has_value() && conditions_.driver->active_clusters.has_value()) {
      active = conditions_.driver->active_clusters;
    }
    if (active.has_value()) resident_bound_ = std::min(resident_bound_, *active * size);
    if (active.has_value() && std::cmp_equal(sms, caps_.sm_count())) {
      out_.active_clusters = active;
      out_.resident_blocks = *active * size;
      if (active == 0 && blocks_per_sm != 0) {
        findings_.Add(v1::CODE_CLUSTER_RESIDENCY, kBadCluster, 1, 0);
      }
    } else if (launch_.cooperative || size > std::min(kPortableClusterSize, sms)) {
      // Only a portable cluster is promised to fit, and nothing says how many do at once.
      findings_.Doubt(
          active.has_value()
              ? "how many clusters fit in a share of the device's SMs is not known"
              : "the verdict rests on a cluster table, and none was measured for this GPU");
    }
  }

  void Cooperative() {
    if (!launch_.cooperative) return;
    if (!caps_.cooperative_launch()) {
      return findings_.Add(v1::CODE_COOPERATIVE_UNSUPPORTED, kNotSupported, 1, 0);
    }
    if (out_.grid_blocks > resident_bound_) {
      findings_.Add(v1::CODE_COOPERATIVE_RESIDENCY, kTooLarge, out_.grid_blocks, resident_bound_);
    } else if (kernel_.uses_tensor_memory() && !conditions_.driver.has_value() &&
               out_.blocks_per_sm > 1 && out_.grid_blocks > resident_bound_ / *out_.blocks_per_sm) {
      findings_.Doubt(
          "how many blocks that use tensor memory share an SM is known only to the driver; ask a "
          "live GPU to confirm");
    }
  }

  void LocalMemory() {
    const uint64_t bytes = kernel_.local_bytes_per_thread();
    if (bytes > kMaxLocalBytesPerThread) {
      findings_.Add(v1::CODE_LOCAL_MEMORY_PER_THREAD, kBadArgument, bytes, kMaxLocalBytesPerThread);
    }
    if (bytes > kDefaultStackBytes)
      out_.local_bytes = SaturatingProduct(bytes, model_.ResidentThreads(launch_));
    Memory();
  }

  void Memory() {
    const uint64_t available = std::min({caps_.total_memory_bytes(), launch_.memory_budget_bytes,
                                         conditions_.free_bytes.value_or(UINT64_MAX)});
    const uint64_t globals = model_.module.global_bytes();
    const uint64_t required = SaturatingSum(globals, out_.local_bytes);
    out_.available_bytes = available;
    if (globals > available) {
      findings_.Add(v1::CODE_GLOBAL_MEMORY, kNoRoomToLoad, globals, available);
    }
    if (out_.local_bytes != 0 && required > available) {
      findings_.Add(v1::CODE_LOCAL_MEMORY_RESERVATION, kNoRoomToLaunch, required, available);
    }
    if (!conditions_.free_bytes.has_value() && required > kNegligibleBytes) {
      findings_.Doubt("the GPU's free memory cannot be read: there is no NVML and no context");
    }
  }

  const KernelModel& model_;
  const v1::CudaDeviceCaps& caps_;
  const v1::KernelFacts& kernel_;
  const LaunchSpec& launch_;
  const Conditions& conditions_;
  Assessment& out_;
  Findings findings_;
  // No more blocks than this are resident at once, even where the exact figure is not known.
  uint64_t resident_bound_ = kSaturated;
};

}  // namespace

Assessment Assess(const KernelModel& model, const LaunchSpec& launch,
                  const Conditions& conditions) {
  Assessment assessment;
  Rules(model, launch, conditions, &assessment).JudgeLaunch();
  return assessment;
}

Assessment AssessLoad(const KernelModel& model, const LaunchSpec& launch,
                      const Conditions& conditions) {
  Assessment assessment;
  Rules(model, launch, conditions, &assessment).JudgeLoad();
  return assessment;
}

}  // namespace launchgate
