// As a Python extension with one kernel, which links a copy of the runtime.

#include "tests/jobs/runtime.h"

namespace {

void Stub() {}

[[gnu::constructor]] void Register() { __cudaRegisterFatBinary(reinterpret_cast<void*>(Stub)); }

}  // namespace

extern "C" int Launch(unsigned grid_y) {
  const int error = cudaLaunchKernel(reinterpret_cast<void*>(Stub), {1, grid_y, 1}, {32, 1, 1},
                                     nullptr, 0, nullptr);
  return error == cudaGetLastError() ? error : -1;
}
