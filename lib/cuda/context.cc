#include "lib/cuda/context.h"

#include "lib/base/arithmetic.h"
#include "lib/base/status.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

constexpr char kEmptyKernel[] = R"(.version 7.8
.target sm_90
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.visible .entry k() { ret; }
)";
// With clusters, no more blocks than this share an SM.
constexpr int kClusterTableRows = 8;

absl::Status ActiveClusters(const Driver& driver, CUfunction function, const Dim3& block,
                            const Dim3& cluster, uint32_t dynamic_shared_bytes, int* clusters) {
  CUlaunchAttribute attribute{};
  attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  attribute.value.clusterDim = {cluster.x, cluster.y, cluster.z};
  const CUlaunchConfig config{
      cluster.x, cluster.y,  cluster.z, block.x, block.y, block.z, dynamic_shared_bytes,
      nullptr,   &attribute, 1};
  return LG_CUDA(driver, cuOccupancyMaxActiveClusters, clusters, function, &config);
}

absl::Status FillClusterTable(const Driver& driver, CUfunction function, v1::CudaDeviceCaps* caps) {
  const int most_bytes = caps->shared_bytes_per_block_opt_in();
  absl::Status status = LG_CUDA(driver, cuFuncSetAttribute, function,
                                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most_bytes);
  status.Update(LG_CUDA(driver, cuFuncSetAttribute, function,
                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  for (int row = 1; row <= std::min(kClusterTableRows, caps->max_blocks_per_sm()); ++row) {
    // Finds the dynamic shared size that limits the kernel to `row` blocks per SM.
    const int64_t bytes = LargestPassing(0, most_bytes, [&](int64_t size) {
      int blocks = 0;
      status.Update(LG_CUDA(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                            32, size));
      return blocks >= row;
    });
    if (!status.ok() || bytes < 0) break;
    v1::ClusterOccupancy* entry = caps->add_cluster_table();
    entry->set_blocks_per_sm(row);
    // cuOccupancyMaxActiveClusters also counts clusters that are too large to launch: on Hopper,
    // those of 17 and 18 blocks.
    const CUlaunchConfig config{1, 1, 1, 32, 1, 1, static_cast<unsigned>(bytes)};
    int largest = 0;
    status.Update(LG_CUDA(driver, cuOccupancyMaxPotentialClusterSize, &largest, function, &config));
    for (uint32_t size = 1; std::cmp_less_equal(size, largest); ++size) {
      int clusters = 0;
      status.Update(ActiveClusters(driver, function, {32}, {size}, bytes, &clusters));
      entry->add_active_clusters(clusters);
    }
  }
  return status;
}

absl::Status OccupancyOf(const Driver& driver, CUfunction function,
                         const worker::v1::Confirm& request, worker::v1::Reply* reply) {
  // A function keeps its attributes, so each is set back afterwards.
  std::vector<std::pair<CUfunction_attribute, int>> before;
  const auto set = [&](bool wanted, CUfunction_attribute attribute, int value) -> absl::Status {
    if (!wanted) return absl::OkStatus();
    int old = 0;
    ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuFuncGetAttribute, &old, attribute, function));
    before.emplace_back(attribute, old);
    return LG_CUDA(driver, cuFuncSetAttribute, function, attribute, value);
  };
  const uint32_t bytes = request.dynamic_shared_bytes();
  const int carveout = request.shared_carveout_percent();
  const Dim3 block = ShapeOf(request.block());
  ABSL_RETURN_IF_ERROR(set(request.shared_opt_in(), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           static_cast<int>(bytes)));
  ABSL_RETURN_IF_ERROR(
      set(carveout != -1, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout));
  ABSL_RETURN_IF_ERROR(
      set(request.non_portable_cluster(), CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  int count = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count,
                               function, static_cast<int>(Volume(block)), bytes));
  reply->set_blocks_per_sm(count);
  if (!request.cluster().empty()) {
    ABSL_RETURN_IF_ERROR(
        ActiveClusters(driver, function, block, ShapeOf(request.cluster()), bytes, &count));
    reply->set_active_clusters(count);
  }
  for (const auto& [attribute, value] : before) {
    ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuFuncSetAttribute, function, attribute, value));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Retain(const Driver& driver, CUdevice device) {
  CUcontext handle = nullptr;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDevicePrimaryCtxRetain, &handle, device));
  std::unique_ptr<Context> context(new Context(driver, device));
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuCtxSetCurrent, handle));
  // The default stack, 1 KiB for every thread that the GPU can hold, is half of a context.
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, 0));
  return context;
}

Context::~Context() {
  modules_.UnloadAll();
  driver_.cuCtxSetCurrent(nullptr);
  driver_.cuDevicePrimaryCtxRelease(device_);
}

absl::StatusOr<uint64_t> Context::FreeBytes() const {
  size_t free = 0;
  size_t total = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver_, cuCtxSynchronize));
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver_, cuMemGetInfo, &free, &total));
  return free;
}

absl::Status Context::MeasureClusters(v1::CudaDeviceCaps* caps) const {
  if (!caps->cluster_launch()) return absl::OkStatus();
  CUmodule loaded = nullptr;
  CUfunction function = nullptr;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver_, cuModuleLoadData, &loaded, kEmptyKernel));
  absl::Status status = LG_CUDA(driver_, cuModuleGetFunction, &function, loaded, "k");
  if (status.ok()) status = FillClusterTable(driver_, function, caps);
  status.Update(LG_CUDA(driver_, cuModuleUnload, loaded));
  return status;
}

absl::Status Context::Occupancy(std::string module, const worker::v1::Confirm& request,
                                worker::v1::Reply* reply) {
  const absl::StatusOr<CUmodule> loaded = modules_.Get(request.module_digest(), std::move(module));
  if (absl::IsNotFound(loaded.status())) return loaded.status();
  CUfunction function = nullptr;
  absl::Status status = loaded.ok() ? LG_CUDA(driver_, cuModuleGetFunction, &function, *loaded,
                                              request.kernel().c_str())
                                    : loaded.status();
  if (status.ok()) status = OccupancyOf(driver_, function, request, reply);
  // An attribute may be left set, or the GPU short of memory.
  if (!status.ok()) modules_.UnloadAll();
  // Loading a kernel can grow the stack again.
  status.Update(LG_CUDA(driver_, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, 0));
  return status;
}

}  // namespace launchgate
