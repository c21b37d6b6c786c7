#include "tests/jobs/runtime.h"

#include <utility>

namespace {

constexpr int kInvalidConfiguration = 9;
constexpr int kInvalidDeviceFunction = 98;
constexpr char kPtx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.entry scale() { ret; }";

const void* registered = nullptr;
CUfunction loaded = nullptr;
int last_error = 0;

int Load(const void* stub) {
  if (stub != registered) return kInvalidDeviceFunction;
  CUmodule module = nullptr;
  if (loaded == nullptr && cuModuleLoadData(&module, kPtx) == CUDA_SUCCESS) {
    cuModuleGetFunction(&loaded, module, "scale");
  }
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime's own name.
void __cudaRegisterFatBinary(const void* stub) { registered = stub; }

int cudaGetFuncBySymbol(CUfunction* function, const void* stub) {
  const int error = Load(stub);
  *function = loaded;
  return error;
}

int cudaLaunchKernel(const void* stub, Dimensions grid, Dimensions block, void** arguments,
                     size_t shared_bytes, CUstream stream) {
  if (const int error = Load(stub)) return last_error = error;
  if (grid.y > 65535) return last_error = kInvalidConfiguration;
  return last_error = cuLaunchKernel(loaded, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                     shared_bytes, stream, arguments, nullptr);
}

int cudaGetLastError() { return std::exchange(last_error, 0); }
