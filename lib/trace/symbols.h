// Finds functions as if the tracer were not loaded.
#pragma once

namespace launchgate::trace {

using Dlsym = void* (*)(void*, const char*) noexcept;
using Dlopen = void* (*)(const char*, int) noexcept;

Dlsym LibcDlsym();
// The functions that the job would have called: another preloaded library's, or libc's.
Dlsym NextDlsym();
Dlopen NextDlopen();

// Returns a handle for a library that the job has already loaded, or null.
void* OpenIfLoaded(const char* library);
bool IsTracer(const void* handle);

// Returns the function `name` of the libcuda that the job has already loaded, or null.
void* FindInDriver(const char* name);

// Returns the driver function that a direct call of `name` would reach without the tracer, or null.
void* FindNext(const char* name);

// Returns the function `name` of the kernel's CUDA runtime, or null. Wheels bring runtimes of their
// own, and a kernel launches only through the one that it was registered with. `kernel` is a host
// stub or handle.
void* FindInRuntime(const char* name, const void* kernel, const void* caller);

// Returns the function `name` from the library that holds `address` or its dependencies, or null.
void* FindBeside(const void* address, const char* name);

}  // namespace launchgate::trace
