// Finds the CUDA runtime that a launch would have reached. Wheels bring copies of their own, and a
// kernel launches only through the one that it was registered with.
#pragma once

namespace launchgate::trace {

// Returns the function `name` of the kernel's runtime, or null. `kernel` is a host stub or handle.
void* FindInRuntime(const char* name, const void* kernel, const void* caller);

// Returns the function `name` from the library that holds `address` or its dependencies, or null.
void* FindBeside(const void* address, const char* name);

}  // namespace launchgate::trace
