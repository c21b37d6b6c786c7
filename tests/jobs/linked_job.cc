// A job that links the driver. It prints the results of a good launch and of a bad one. With an
// argument, it launches a kernel that faults instead, and waits.

#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <initializer_list>

int main(int argc, char**) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  // other_preload.cc wraps getppid.
  if (getppid() == 0 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
      cuCtxSetCurrent(context) ||
      cuModuleLoadData(&module,
                       ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }") ||
      cuModuleGetFunction(&kernel, module, "k")) {
    return 1;
  }
  if (argc > 1) {
    cuLaunchKernel(kernel, 1, 1, 1, 13, 1, 1, 0, nullptr, nullptr, nullptr);
    return cuCtxSynchronize() != CUDA_SUCCESS;
  }
  for (const unsigned threads : {32, 2048}) {
    std::printf("%d\n",
                cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, nullptr, nullptr, nullptr));
  }
  return cuModuleUnload(module);
}
