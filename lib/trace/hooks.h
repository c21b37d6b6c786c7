// One hook for each signature among the wrapped functions. A hook calls the real function with its
// arguments untouched, and then records the call.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "lib/trace/clock.h"
#include "lib/trace/faults.h"
#include "lib/trace/queries.h"
#include "lib/trace/recorder.h"
#include "lib/trace/setup.h"

namespace launchgate::trace {

template <typename... Arguments>
using Real = CUresult (*)(Arguments...);

// For a function that may run the JIT.
template <typename... Arguments>
void CallTimed(Call& call, Real<Arguments...> real, Arguments... arguments) {
  const uint64_t start = Nanoseconds();
  call.result = real(arguments...);
  call.nanoseconds = Nanoseconds() - start;
}

// Returns the handle that `real` gave, or null.
template <typename Handle, typename... Arguments>
Handle GetHandle(Call& call, Real<Handle*, Arguments...> real, Handle* handle,
                 Arguments... arguments) {
  CallTimed(call, real, handle, arguments...);
  return call.result == CUDA_SUCCESS ? *handle : nullptr;
}

// Start-up and contexts.

inline void Init(Call& call, Real<unsigned> real, unsigned flags) {
  call.result = real(flags);
  RecordInit(call);
}

// The device is the last of the `Arguments`.
template <typename... Arguments>
void NewContext(Call& call, Real<CUcontext*, Arguments...> real, CUcontext* context,
                Arguments... arguments) {
  call.result = real(context, arguments...);
  RecordNewContext(call, std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)));
}

template <typename Owner>
void EndContext(Call& call, Real<Owner> real, Owner owner) {
  call.result = real(owner);
  RecordContextEnd();
}

inline void ReleaseContext(Call& call, Real<CUdevice> real, CUdevice device) {
  call.result = real(device);
  if (!IsPrimaryContextActive(device)) RecordContextEnd();
}

// Loads. `Options` are the trailing arguments: JIT options and library options.

template <typename... Options>
void LoadData(Call& call, Real<void**, const void*, Options...> real, void** handle,
              const void* image, Options... options) {
  const void* loaded = GetHandle(call, real, handle, image, options...);
  RecordLoad(call, loaded, image);
}

template <typename... Options>
void LoadFile(Call& call, Real<void**, const char*, Options...> real, void** handle,
              const char* path, Options... options) {
  const void* loaded = GetHandle(call, real, handle, path, options...);
  RecordLoadOfFile(call, loaded, path);
}

inline void Unload(Call& call, Real<void*> real, void* handle) {
  // Record before unloading: another thread's load can get the same handle as soon as it is free.
  RecordUnload(call, handle);
  call.result = real(handle);
}

template <bool kGivesKernel>
void GetByName(Call& call, Real<void**, void*, const char*> real, void** handle, void* owner,
               const char* name) {
  const void* found = GetHandle(call, real, handle, owner, name);
  NoteHandle(found, kGivesKernel);
  RecordLookup(call, found, owner, name);
}

// Hooks the calls that get a CUlibrary's CUmodule or a CUkernel's CUfunction.
inline void GetInContext(Call& call, Real<void**, void*> real, void** handle, void* owner) {
  const void* found = GetHandle(call, real, handle, owner);
  NoteHandle(found, /*is_kernel=*/false);
  RecordLookup(call, found, owner, nullptr);
}

// The linker.

// The error log that the job gave to this thread's latest cuLinkCreate.
struct LinkLog {
  std::string_view Of(const void* state) const { return state == link ? buffer : ""; }

  const void* link = nullptr;
  std::string_view buffer;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local LinkLog link_log;

inline void CreateLink(Call& call, Real<unsigned, CUjit_option*, void**, void**> real,
                       unsigned count, CUjit_option* options, void** values, void** link) {
  constexpr size_t kLongestLog = 4096;
  const char* buffer = nullptr;
  size_t size = 0;
  // Read the options first, since the driver overwrites the size.
  for (unsigned i = 0; options != nullptr && values != nullptr && i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) buffer = static_cast<const char*>(values[i]);
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = uint32_t(Number(values[i]));
  }
  call.result = real(count, options, values, link);
  link_log = {call.result == CUDA_SUCCESS ? *link : nullptr,
              {buffer, buffer != nullptr ? std::min(size, kLongestLog) : 0}};
  RecordLink(call, {}, {});
}

// Object files, archives and NVVM IR are not modules, and the monitor cannot judge them.
inline bool IsModule(CUjitInputType type) {
  return type == CU_JIT_INPUT_PTX || type == CU_JIT_INPUT_CUBIN || type == CU_JIT_INPUT_FATBINARY;
}

inline void AddLinkData(
    Call& call,
    Real<void*, CUjitInputType, const char*, size_t, void*, unsigned, void*, void*> real,
    void* link, CUjitInputType type, const char* data, size_t size, void* name, unsigned count,
    void* options, void* values) {
  CallTimed(call, real, link, type, data, size, name, count, options, values);
  RecordLink(call, {.bytes = {data, data != nullptr && IsModule(type) ? size : 0}},
             link_log.Of(link));
}

inline void AddLinkFile(Call& call,
                        Real<void*, CUjitInputType, const char*, unsigned, void*, void*> real,
                        void* link, CUjitInputType type, const char* path, unsigned count,
                        void* options, void* values) {
  CallTimed(call, real, link, type, path, count, options, values);
  RecordLink(call, {.path = IsModule(type) ? path : nullptr}, link_log.Of(link));
}

inline void CompleteLink(Call& call, Real<void*, void*, void*> real, void* link, void* cubin,
                         void* size) {
  call.result = real(link, cubin, size);
  RecordLink(call, {}, link_log.Of(link));
}

// Attributes. Only failures are recorded: each new launch reads the values back from the driver.

inline void SetFunctionAttribute(Call& call, Real<CUfunction, CUfunction_attribute, int> real,
                                 CUfunction function, CUfunction_attribute attribute, int value) {
  call.result = real(function, attribute, value);
  if (call.result != CUDA_SUCCESS) RecordFailedAttribute(call, function, attribute, value, -1);
}

inline void SetKernelAttribute(Call& call,
                               Real<CUfunction_attribute, int, CUfunction, CUdevice> real,
                               CUfunction_attribute attribute, int value, CUfunction kernel,
                               CUdevice device) {
  call.result = real(attribute, value, kernel, device);
  if (call.result != CUDA_SUCCESS) RecordFailedAttribute(call, kernel, attribute, value, device);
}

// Launches. The driver's own work pushes the tracer out of the CPU's caches, so each function call
// in a repeated launch is slow. These hooks are inlined, and RecordLaunch is flattened.

// Whether the kernel's arguments may explain a failure: they are missing, or packed in `extra`.
inline bool ArgumentsMayBeWrong(const Call& call, void** arguments, void** extra = nullptr) {
  return call.result != CUDA_SUCCESS && (arguments == nullptr || extra != nullptr);
}

// Hooks cuLaunchKernel, and cuLaunchCooperativeKernel, which is the one with no `extra`.
template <typename... Extra>
[[gnu::always_inline]] inline void Launch(
    Call& call,
    Real<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
         void**, Extra...>
        real,
    CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
    Extra... extra) {
  const RunningLaunch running;
  call.result = real(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                     stream, arguments, extra...);
  RecordLaunch(call, Event::kLaunch, kernel,
               {.grid = {grid_x, grid_y, grid_z},
                .block = {block_x, block_y, block_z},
                .shared_bytes = shared_bytes,
                .cooperative = sizeof...(Extra) == 0,
                .has_other_risks = ArgumentsMayBeWrong(call, arguments, extra...)},
               stream);
}

// Applies a launch attribute to `shape`. Returns false if the rules do not model the attribute.
inline bool Apply(CUlaunchAttributeID id, const CUlaunchAttributeValue& value, Shape* shape) {
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    shape->cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  } else if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    shape->cooperative = value.cooperative != 0;
  } else if (id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    shape->carveout = static_cast<int16_t>(std::clamp<int>(value.sharedMemCarveout, -2, INT16_MAX));
  } else {
    return id == CU_LAUNCH_ATTRIBUTE_IGNORE;
  }
  return true;
}

[[gnu::always_inline]] inline void LaunchEx(
    Call& call, Real<const CUlaunchConfig*, CUfunction, void**, void**> real,
    const CUlaunchConfig* config, CUfunction kernel, void** arguments, void** extra) {
  const RunningLaunch running;
  call.result = real(config, kernel, arguments, extra);
  if (config == nullptr) return;
  Shape shape = ShapeOfNode(*config);
  shape.has_other_risks = ArgumentsMayBeWrong(call, arguments, extra);
  for (const auto& each :
       std::span(config->attrs, config->attrs != nullptr ? config->numAttrs : 0)) {
    if (!Apply(each.id, each.value, &shape)) shape.has_other_risks |= call.result != CUDA_SUCCESS;
  }
  RecordLaunch(call, Event::kLaunch, kernel, shape, config->hStream);
}

// Graphs. Stream capture needs no hook: a captured launch is recorded like any other.

// Records a kernel node that was added, in which case `node` is null, or changed.
template <typename Params>
void RecordNode(const Call& call, CUgraphNode node, const Params* params) {
  if (params == nullptr) return;
  if constexpr (std::is_same_v<Params, CUgraphNodeParams>) {
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL) RecordNode(call, node, &params->kernel);
  } else {
    Shape shape = ShapeOfNode(*params);
    // The call may have failed on a bad graph, node or dependency rather than on the shape.
    shape.has_other_risks = call.result != CUDA_SUCCESS;
    if (node != nullptr && call.result == CUDA_SUCCESS) QueryNodeAttributes(node, &shape);
    RecordLaunch(call, node == nullptr ? Event::kAddNode : Event::kChangeNode,
                 KernelOfNode(*params), shape);
  }
}

template <typename Params>
void AddNode(Call& call, Real<void*, void*, void*, size_t, Params*> real, void* node, void* graph,
             void* dependencies, size_t count, Params* params) {
  call.result = real(node, graph, dependencies, count, params);
  RecordNode(call, nullptr, params);
}

inline void AddNodeWithEdges(Call& call,
                             Real<void*, void*, void*, void*, size_t, CUgraphNodeParams*> real,
                             void* node, void* graph, void* dependencies, void* edges, size_t count,
                             CUgraphNodeParams* params) {
  call.result = real(node, graph, dependencies, edges, count, params);
  RecordNode(call, nullptr, params);
}

template <typename Params>
void SetNode(Call& call, Real<CUgraphNode, Params*> real, CUgraphNode node, Params* params) {
  call.result = real(node, params);
  RecordNode(call, node, params);
}

template <typename Params>
void SetExecutableNode(Call& call, Real<void*, CUgraphNode, Params*> real, void* graph,
                       CUgraphNode node, Params* params) {
  call.result = real(graph, node, params);
  RecordNode(call, node, params);
}

inline void SetNodeAttribute(Call& call,
                             Real<CUgraphNode, CUlaunchAttributeID, CUlaunchAttributeValue*> real,
                             CUgraphNode node, CUlaunchAttributeID id,
                             CUlaunchAttributeValue* value) {
  call.result = real(node, id, value);
  Shape shape;
  if (node == nullptr || value == nullptr || !Apply(id, *value, &shape)) return;
  if (CUfunction kernel = QueryNode(node, &shape)) {
    Apply(id, *value, &shape);
    RecordLaunch(call, Event::kChangeNode, kernel, shape);
  }
}

template <typename... Arguments>
void Instantiate(Call& call, Real<Arguments...> real, Arguments... arguments) {
  call.result = real(arguments...);
  if (call.result != CUDA_SUCCESS) RecordCall(call, Event::kInstantiate);
}

inline void LaunchGraph(Call& call, Real<void*, CUstream> real, void* graph, CUstream stream) {
  const RunningLaunch running;
  call.result = real(graph, stream);
  CountGraphLaunch(call.result);
  if (IsFault(call.result)) RecordFaultAtLaunch(call, nullptr, {});
}

}  // namespace launchgate::trace
