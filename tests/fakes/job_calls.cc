// The driver calls that only a job and its tracer make. No kernel is run.

#include <unistd.h>

#include <fstream>
#include <span>
#include <sstream>
#include <utility>

#include "tests/fakes/compile.h"
#include "tests/fakes/occupancy.h"
#include "tests/fakes/process.h"

namespace launchgate::fakes {
namespace {

// The kernel of a launch with this many threads in its block faults as it runs, or asserts.
constexpr unsigned kFaultingBlock = 13;
constexpr unsigned kAssertingBlock = 17;

// The CUfunction of a library's kernel is the byte after its CUkernel.
Kernel* KernelOf(CUfunction handle) {
  char* const address = reinterpret_cast<char*>(handle);
  return reinterpret_cast<Kernel*>(address - (reinterpret_cast<uintptr_t>(handle) & 1));
}

bool IsKernel(CUfunction handle) {
  return reinterpret_cast<Kernel*>(handle) == KernelOf(handle) &&
         KernelOf(handle)->program->is_library;
}

CUresult CtxGetCurrent(Process::Context** context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult CtxGetDevice(CUdevice* device) {
  return InContext([&](const Gpu&) { *device = current_context->device; });
}

CUresult ModuleLoad(Program** module, const char* path) {
  const std::ifstream file(path);
  std::ostringstream image;
  image << file.rdbuf();
  return file ? Call("cuModuleLoadData", module, image.str().c_str()) : CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult KernelGetFunction(char** function, char* kernel) {
  *function = kernel + 1;
  return CUDA_SUCCESS;
}

CUresult KernelGetLibrary(Program** library, Kernel* kernel) {
  *library = kernel->program;
  return CUDA_SUCCESS;
}

CUresult KernelSetAttribute(CUfunction_attribute attribute, int value, Kernel* kernel, CUdevice) {
  return Call("cuFuncSetAttribute", kernel, attribute, value);
}

// It has no cuFuncGetName and no cuFuncGetModule, as a driver before CUDA 12.3.
CUresult FuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (IsKernel(function)) return CUDA_ERROR_INVALID_HANDLE;
  return Call("cuKernelGetAttribute", value, attribute, KernelOf(function),
              current_context->device);
}

CUresult Check(const Gpu& gpu, const CUlaunchConfig& config, const Kernel& kernel) {
  if (gpu.fault == "takes_any_launch") return CUDA_SUCCESS;
  if (gpu.fault == "ecc_error") return CUDA_ERROR_ECC_UNCORRECTABLE;
  const uint64_t threads = uint64_t{config.blockDimX} * config.blockDimY * config.blockDimZ;
  const uint64_t blocks = uint64_t{config.gridDimX} * config.gridDimY * config.gridDimZ;
  if (gpu.fault == "refuses_launches" || blocks == 0 || config.gridDimY > 65535 ||
      config.gridDimZ > 65535 ||
      threads > (kernel.launch_bound != 0 ? kernel.launch_bound : 1024U) ||
      std::cmp_greater(config.sharedMemBytes, SharedLimit(gpu, kernel))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const uint64_t resident =
      BlocksPerSm(gpu, kernel, static_cast<int>(threads), config.sharedMemBytes) *
      gpu.attributes.at(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  for (const CUlaunchAttribute& each : std::span(config.attrs, config.numAttrs)) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && each.value.cooperative && blocks > resident) {
      return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    }
    const unsigned cluster = each.value.clusterDim.x;
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && config.gridDimX % cluster != 0) {
      return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    }
  }
  return resident != 0 ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

CUresult LaunchEx(const CUlaunchConfig* config, CUfunction function, void**, void**) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  const unsigned block = config->blockDimX;
  if ((block == kFaultingBlock || block == kAssertingBlock) && process.fault == CUDA_SUCCESS) {
    const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    process.launches_until_error = blocking != nullptr && *blocking == '1' ? 0 : 1000;
    process.fault = block == kFaultingBlock ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_ASSERT;
    Record("fault", "-");
    while (ReadMachine().fault == "slow_kernels") Pause();
  }
  if (process.fault != CUDA_SUCCESS && process.launches_until_error-- <= 0) return process.fault;
  return InContext([&](const Gpu& gpu) { return Check(gpu, *config, *KernelOf(function)); });
}

enum Variant : uint8_t { kPlain, kPerThread, kCooperative };

template <Variant kVariant>
CUresult Launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes) {
  if (kVariant == kPerThread) Record("per_thread_launch", "-");
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  attribute.value.cooperative = kVariant == kCooperative;
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z,  block_x,    block_y,
                              block_z, shared_bytes, nullptr, &attribute, 1};
  return LaunchEx(&config, function, nullptr, nullptr);
}

struct Node {
  CUDA_KERNEL_NODE_PARAMS params;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> attributes;
};

// As in the real driver, each change is checked at once.
CUresult ChangeNode(Node* node, const Node& changed) {
  std::vector<CUlaunchAttribute> attributes;
  attributes.reserve(changed.attributes.size());
  for (const auto& [id, value] : changed.attributes) attributes.push_back({id, {}, value});
  const CUDA_KERNEL_NODE_PARAMS& is = changed.params;
  const CUlaunchConfig config{is.gridDimX,       is.gridDimY,
                              is.gridDimZ,       is.blockDimX,
                              is.blockDimY,      is.blockDimZ,
                              is.sharedMemBytes, nullptr,
                              attributes.data(), static_cast<unsigned>(attributes.size())};
  auto* const function = is.func != nullptr ? is.func : reinterpret_cast<CUfunction>(is.kern);
  const CUresult result = LaunchEx(&config, function, nullptr, nullptr);
  if (result == CUDA_SUCCESS) *node = changed;
  return result;
}

CUresult NodeSetParams(Node* node, const CUDA_KERNEL_NODE_PARAMS* params) {
  return ChangeNode(node, {*params, node->attributes});
}

CUresult AddKernelNode(Node** node, CUgraph, void*, size_t, const CUDA_KERNEL_NODE_PARAMS* params) {
  return NodeSetParams(*node = new Node, params);
}

CUresult AddNode(Node** node, CUgraph graph, void*, void*, size_t, CUgraphNodeParams* params) {
  if (params->type != CU_GRAPH_NODE_TYPE_KERNEL) return CUDA_SUCCESS;
  return AddKernelNode(node, graph, nullptr, 0,
                       reinterpret_cast<CUDA_KERNEL_NODE_PARAMS*>(&params->kernel));
}

CUresult NodeGetParams(Node* node, CUDA_KERNEL_NODE_PARAMS* params) {
  *params = node->params;
  return CUDA_SUCCESS;
}

CUresult NodeSetAttribute(Node* node, CUlaunchAttributeID id, const CUlaunchAttributeValue* value) {
  Node changed = *node;
  changed.attributes[id] = *value;
  return ChangeNode(node, changed);
}

CUresult NodeGetAttribute(Node* node, CUlaunchAttributeID id, CUlaunchAttributeValue* value) {
  *value = node->attributes.contains(id) ? node->attributes.at(id) : CUlaunchAttributeValue{};
  return CUDA_SUCCESS;
}

CUresult GraphInstantiate(CUgraphExec*, CUgraph graph, void*, char*, size_t) {
  return graph != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult GraphLaunch(CUgraphExec, CUstream) { return CUDA_SUCCESS; }

CUresult DevicePrimaryCtxReset(CUdevice device) {
  process.contexts[device].references = 1;
  return Call("cuDevicePrimaryCtxRelease_v2", device);
}

CUresult CtxCreate(CUcontext* context, void*, unsigned, CUdevice device) {
  return Call("cuDevicePrimaryCtxRetain", context, device);
}

CUresult CtxDestroy(Process::Context* context) { return DevicePrimaryCtxReset(context->device); }

CUresult MemAlloc(CUdeviceptr*, size_t bytes) {
  if (process.initialized_by != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  return AfterKernels([&](const Gpu& gpu) {
    return bytes <= gpu.free_memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

// These two have the driver's most arguments and its most floats. They take only 1, 2, 3 and so on.
template <typename... Arguments>
CUresult TakeCounting(Arguments... arguments) {
  int expected = 0;
  if (((arguments != static_cast<Arguments>(++expected)) || ...)) return CUDA_ERROR_INVALID_VALUE;
  return AfterKernels([](const Gpu&) {});
}
constexpr auto kEncodeIm2colWide =
    TakeCounting<int, int, int, int, int, int, int, int, int, int, int, int, int, int, int, int>;
constexpr auto kSetMipmapLevelClamp = TakeCounting<int, float, float>;

struct Link {
  std::span<char> error_log;
  bool has_input = false;
};

// The test driver's linker takes only the options for an error log: its buffer, and then its size.
CUresult LinkCreate(unsigned count, CUjit_option*, void** values, Link** link) {
  *link = new Link;
  if (count == 2)
    (*link)->error_log = {static_cast<char*>(values[0]), reinterpret_cast<size_t>(values[1])};
  return CUDA_SUCCESS;
}

CUresult LinkAddData(Link* link, CUjitInputType, const char* data, size_t size) {
  Program* module = nullptr;
  const CUresult result = Call("cuModuleLoadData", &module, std::string(data, size).c_str());
  link->has_input |= result == CUDA_SUCCESS;
  return result;
}

CUresult LinkAddFile(Link* link, CUjitInputType, const char* path) {
  Program* module = nullptr;
  const CUresult result = ModuleLoad(&module, path);
  link->has_input |= result == CUDA_SUCCESS;
  return result;
}

CUresult LinkComplete(Link* link) {
  if (link->has_input) return CUDA_SUCCESS;
  std::snprintf(link->error_log.data(), link->error_log.size(),
                "error   : Undefined reference to 'f'\n");
  return CUDA_ERROR_UNKNOWN;
}

}  // namespace

EXPORT(cuCtxGetCurrent, CtxGetCurrent);
EXPORT(cuCtxGetDevice, CtxGetDevice);
EXPORT(cuModuleLoad, ModuleLoad);
EXPORT(cuKernelGetFunction, KernelGetFunction);
EXPORT(cuKernelGetLibrary, KernelGetLibrary);
EXPORT(cuKernelSetAttribute, KernelSetAttribute);
EXPORT(cuFuncGetAttribute, FuncGetAttribute);
EXPORT(cuLaunchKernel, Launch<kPlain>);
EXPORT(cuLaunchKernel_ptsz, Launch<kPerThread>);
EXPORT(cuLaunchCooperativeKernel, Launch<kCooperative>);
EXPORT(cuLaunchKernelEx, LaunchEx);
EXPORT(cuGraphAddKernelNode_v2, AddKernelNode);
EXPORT(cuGraphAddNode_v2, AddNode);
EXPORT(cuGraphKernelNodeGetParams_v2, NodeGetParams);
EXPORT(cuGraphKernelNodeSetParams_v2, NodeSetParams);
EXPORT(cuGraphKernelNodeGetAttribute, NodeGetAttribute);
EXPORT(cuGraphKernelNodeSetAttribute, NodeSetAttribute);
EXPORT(cuGraphInstantiate_v2, GraphInstantiate);
EXPORT(cuGraphLaunch, GraphLaunch);
EXPORT(cuDevicePrimaryCtxReset_v2, DevicePrimaryCtxReset);
EXPORT(cuCtxCreate_v4, CtxCreate);
EXPORT(cuCtxDestroy_v2, CtxDestroy);
EXPORT(cuMemAlloc_v2, MemAlloc);
EXPORT(cuTensorMapEncodeIm2colWide, kEncodeIm2colWide);
EXPORT(cuTexRefSetMipmapLevelClamp, kSetMipmapLevelClamp);
EXPORT(cuLinkCreate_v2, LinkCreate);
EXPORT(cuLinkAddData_v2, LinkAddData);
EXPORT(cuLinkAddFile_v2, LinkAddFile);
EXPORT(cuLinkComplete, LinkComplete);

}  // namespace launchgate::fakes
