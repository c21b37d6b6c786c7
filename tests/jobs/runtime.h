// A stand-in for CUDA 12's shared runtime, with one kernel. Its functions are as the real ones only
// where the tracer meets them.
#pragma once

#include <cuda.h>

struct Dimensions {
  unsigned x, y, z;
};

extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime's own name.
void __cudaRegisterFatBinary(const void* stub);
int cudaLaunchKernel(const void* stub, Dimensions grid, Dimensions block, void** arguments,
                     size_t shared_bytes, CUstream stream);
int cudaGetFuncBySymbol(CUfunction* function, const void* stub);
int cudaGetLastError();
}
