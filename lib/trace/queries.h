// What the tracer asks the job's own driver. No call here makes a context, takes GPU memory or
// waits for a stream.
#pragma once

#include <cuda.h>

#include "lib/trace/records.h"

namespace launchgate::trace {

// Returns this thread's current context, or null.
CUcontext CurrentContext();
// Returns the current context's GPU, or the first GPU if there is no context. -1 on failure.
int CurrentDevice();

bool QueryDevice(int device, DeviceInfo* info);
// Returns a CUcomputemode; the default one if the driver cannot say.
int ComputeModeOf(int device);
// False if the driver cannot say.
bool IsPrimaryContextActive(int device);

// Notes whether a handle is a CUkernel or a CUfunction, so that QueryKernel avoids a failing call.
void NoteHandle(const void* handle, bool is_kernel);

// Sets the record's `owner` and `kernel`. Returns the kernel's name, which is empty with a driver
// older than CUDA 12.3.
const char* QueryKernel(CUfunction handle, Record* record);

// Returns a graph node's kernel, or null. Also sets `shape`, except for the carveout.
CUfunction QueryNode(CUgraphNode node, Shape* shape);
// Sets `shape`'s `cluster` and `cooperative` from a graph node's attributes.
void QueryNodeAttributes(CUgraphNode node, Shape* shape);

// Returns how many SMs the stream's context has, or 0 if the driver cannot say.
uint32_t SmCountOf(CUstream stream);

const char* ErrorName(CUresult error);

// Returns the shape in a CUlaunchConfig, or in any version of a kernel node's parameters.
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
