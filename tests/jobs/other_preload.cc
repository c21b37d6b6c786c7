// Another library for LD_PRELOAD. It counts launches, and wraps a function of libc by RTLD_NEXT.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

extern "C" int cuLaunchKernel(void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                              unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, void* stream, void** arguments, void** extra) {
  std::puts("the other library saw a launch");
  // Through the handle, which gives it the tracer's wrapper.
  void* real = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
  return reinterpret_cast<decltype(&cuLaunchKernel)>(real)(kernel, grid_x, grid_y, grid_z, block_x,
                                                           block_y, block_z, shared_bytes, stream,
                                                           arguments, extra);
}

// If the search began at the tracer, this would call itself for ever.
extern "C" pid_t getppid() noexcept {
  return reinterpret_cast<decltype(&getppid)>(dlsym(RTLD_NEXT, "getppid"))();
}
