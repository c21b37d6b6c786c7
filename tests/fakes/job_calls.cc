// The driver calls that only a job and its tracer make. No kernel is run.

#include <fstream>
#include <span>
#include <sstream>
#include <utility>

#include "tests/fakes/compile.h"
#include "tests/fakes/occupancy.h"
#include "tests/fakes/process.h"

namespace launchgate::fakes {
namespace {

// Calls a function of cuda.cc.
template <typename... Arguments>
CUresult Call(const char* name, Arguments... arguments) {
  return reinterpret_cast<CUresult (*)(Arguments...)>(Functions().at(name))(arguments...);
}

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
  if (gpu.fault == "illegal_address") return CUDA_ERROR_ILLEGAL_ADDRESS;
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

CUresult GraphLaunch(CUgraphExec, CUstream) { return CUDA_SUCCESS; }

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
EXPORT(cuGraphLaunch, GraphLaunch);

}  // namespace launchgate::fakes
