// What the tracer asks the job's own driver. No call here makes a context, takes GPU memory or
// waits for a stream.
#pragma once

#include <cuda.h>

#include "lib/trace/records.h"

namespace launchgate::trace {

// Null if there is none.
CUcontext CurrentContext();
// The current context's GPU, or else the first. -1 if there is none.
int CurrentDevice();

bool QueryDevice(int device, DeviceInfo* info);

// Notes that a handle is a CUkernel or a CUfunction, which spares the driver a failed call.
void NoteHandle(const void* handle, bool is_kernel);

// Sets the record's `owner` and `kernel`, and returns the name. A driver before CUDA 12.3 gives
// none.
const char* QueryKernel(CUfunction handle, Record* record);

// The node's kernel. It also sets `shape`, but for the carveout.
CUfunction QueryNode(CUgraphNode node, Shape* shape);
// Sets the cluster and whether it is cooperative.
void QueryNodeAttributes(CUgraphNode node, Shape* shape);

// 0 where the driver cannot say.
uint32_t SmCountOf(CUstream stream);

const char* ErrorName(CUresult error);

// The shape of any version of a kernel node's parameters.
template <typename Params>
Shape ShapeOfNode(const Params& params) {
  return {.grid = {params.gridDimX, params.gridDimY, params.gridDimZ},
          .block = {params.blockDimX, params.blockDimY, params.blockDimZ},
          .shared_bytes = params.sharedMemBytes};
}

template <typename Params>
CUfunction KernelOfNode(const Params& params) {
  if constexpr (requires { params.kern; }) {
    if (params.func == nullptr) return reinterpret_cast<CUfunction>(params.kern);
  }
  return params.func;
}

}  // namespace launchgate::trace
