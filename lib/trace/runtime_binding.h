// Finds the CUDA runtime that a launch would have reached. Wheels bring copies of their own, and a
// kernel launches only through the one that it was registered with.
#pragma once

namespace launchgate::trace {

// `kernel` is the host's stub of the kernel, or a handle. Null if there is no runtime.
void* FindInRuntime(const char* name, const void* kernel, const void* caller);

// A function of the library that holds `address`, or of those that it links. Null if there is none.
void* FindBeside(const void* address, const char* name);

}  // namespace launchgate::trace
