// Finds functions as if the tracer were not loaded.
#pragma once

namespace launchgate::trace {

using Dlsym = void* (*)(void*, const char*) noexcept;

// The dlsym that the job would have called: another preloaded library's, or libc's.
Dlsym NextDlsym();

// These return null if `name` is not found. FindAfterTracer searches the global scope after the
// tracer, and the other two search a library that the job has already loaded.
void* FindAfterTracer(const char* name);
void* FindInLibrary(const char* library, const char* name);
inline void* FindInDriver(const char* name) { return FindInLibrary("libcuda.so.1", name); }

// Returns the driver function that a direct call of `name` would reach without the tracer, or null.
void* FindNext(const char* name);

}  // namespace launchgate::trace
