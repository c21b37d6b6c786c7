#include "lib/trace/queries.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "lib/trace/hash.h"
#include "lib/trace/symbols.h"

// Calls a driver function. Evaluates to true if the function exists and succeeds.
#define DRIVER_CALL(function, ...)                                              \
  [&] {                                                                         \
    static std::atomic<decltype(&::function)> found;                            \
    if (found == nullptr) {                                                     \
      found = reinterpret_cast<decltype(&::function)>(FindInDriver(#function)); \
    }                                                                           \
    return found != nullptr && found.load()(__VA_ARGS__) == CUDA_SUCCESS;       \
  }()

namespace launchgate::trace {
namespace {

// Returns the entry for `handle` in a lossy cache of the handles that are CUkernels.
std::atomic<const void*>& KernelHint(const void* handle) {
  static std::array<std::atomic<const void*>, 1 << 14> hints;
  return hints[HashOf(handle) % hints.size()];
}

// Returns a CUkernel's function; null if it is no CUkernel or does not load in the current context.
CUfunction FunctionOfKernel(CUfunction handle, Record* record, const char** name) {
  auto* const kernel = reinterpret_cast<CUkernel>(handle);
  CUlibrary library = nullptr;
  CUfunction function = nullptr;
  DRIVER_CALL(cuKernelGetName, name, kernel);
  if (DRIVER_CALL(cuKernelGetLibrary, &library, kernel)) {
    record->owner = reinterpret_cast<uint64_t>(library);
  }
  return DRIVER_CALL(cuKernelGetFunction, &function, kernel) ? function : nullptr;
}

bool QueryState(CUfunction function, KernelState* state) {
  const auto get = [function](CUfunction_attribute attribute, int* value) {
    return DRIVER_CALL(cuFuncGetAttribute, value, attribute, function);
  };
  state->known = get(CU_FUNC_ATTRIBUTE_NUM_REGS, &state->registers);
  if (!state->known) return false;
  get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &state->static_shared_bytes);
  get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &state->local_bytes);
  get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &state->max_threads);
  get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &state->shared_limit_bytes);
  get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, &state->carveout);
  get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, &state->non_portable_cluster);
  get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &state->required_cluster[0]);
  get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &state->required_cluster[1]);
  get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &state->required_cluster[2]);
  return true;
}

}  // namespace

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  return DRIVER_CALL(cuCtxGetCurrent, &context) ? context : nullptr;
}

int CurrentDevice() {
  CUdevice device = 0;
  const bool found = CurrentContext() != nullptr ? DRIVER_CALL(cuCtxGetDevice, &device)
                                                 : DRIVER_CALL(cuDeviceGet, &device, 0);
  return found ? device : -1;
}

bool QueryDevice(int device, DeviceInfo* info) {
  for (size_t i = 0; i < kDeviceAttributes.size(); ++i) {
    // Ignore a failure: an attribute that an old driver lacks stays 0, which means unsupported.
    DRIVER_CALL(cuDeviceGetAttribute, &info->attributes[i], kDeviceAttributes[i], device);
  }
  const char* force = std::getenv("CUDA_FORCE_PTX_JIT");
  info->forces_jit = force != nullptr && std::strcmp(force, "1") == 0;
  return DRIVER_CALL(cuDeviceGetName, info->name.data(), info->name.size() - 1, device) &&
         DRIVER_CALL(cuDeviceGetUuid_v2, &info->uuid, device) &&
         DRIVER_CALL(cuDeviceTotalMem_v2, &info->memory_bytes, device) &&
         DRIVER_CALL(cuDriverGetVersion, &info->driver_version);
}

int ComputeModeOf(int device) {
  int mode = CU_COMPUTEMODE_DEFAULT;
  DRIVER_CALL(cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
  return mode;
}

bool IsPrimaryContextActive(int device) {
  unsigned flags = 0;
  int active = 0;
  return DRIVER_CALL(cuDevicePrimaryCtxGetState, device, &flags, &active) && active != 0;
}

void NoteHandle(const void* handle, bool is_kernel) {
  if (is_kernel || KernelHint(handle) == handle) KernelHint(handle) = is_kernel ? handle : nullptr;
}

const char* QueryKernel(CUfunction handle, Record* record) {
  const char* name = "";
  if (KernelHint(handle) != handle && QueryState(handle, &record->kernel)) {
    CUmodule module = nullptr;
    DRIVER_CALL(cuFuncGetName, &name, handle);
    if (DRIVER_CALL(cuFuncGetModule, &module, handle)) {
      record->owner = reinterpret_cast<uint64_t>(module);
    }
  } else if (CUfunction function = FunctionOfKernel(handle, record, &name)) {
    // Query the CUfunction, since its attributes override those set on its CUkernel.
    QueryState(function, &record->kernel);
  }
  return name != nullptr ? name : "";
}

void QueryNodeAttributes(CUgraphNode node, Shape* shape) {
  const auto get = [node](CUkernelNodeAttrID attribute) {
    CUkernelNodeAttrValue value{};
    DRIVER_CALL(cuGraphKernelNodeGetAttribute, node, attribute, &value);
    return value;
  };
  const auto cluster = get(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
  shape->cluster = {cluster.x, cluster.y, cluster.z};
  shape->cooperative = get(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0;
}

CUfunction QueryNode(CUgraphNode node, Shape* shape) {
  CUDA_KERNEL_NODE_PARAMS params{};
  if (!DRIVER_CALL(cuGraphKernelNodeGetParams_v2, node, &params)) return nullptr;
  *shape = ShapeOfNode(params);
  QueryNodeAttributes(node, shape);
  return KernelOfNode(params);
}

uint32_t SmCountOf(CUstream stream) {
  CUcontext context = nullptr;
  // Leave spare room, since a newer driver's CUdevResource may be larger.
  std::array<CUdevResource, 4> resource{};
  return DRIVER_CALL(cuStreamGetCtx, stream, &context) &&
                 DRIVER_CALL(cuCtxGetDevResource, context, resource.data(), CU_DEV_RESOURCE_TYPE_SM)
             ? resource[0].sm.smCount
             : 0;
}

const char* ErrorName(CUresult error) {
  const char* name = nullptr;
  return DRIVER_CALL(cuGetErrorName, error, &name) ? name : "";
}

}  // namespace launchgate::trace
