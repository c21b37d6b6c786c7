// Finds functions as if the tracer were not loaded.
#pragma once

namespace launchgate::trace {

using Dlsym = void* (*)(void*, const char*) noexcept;

// The dlsym that the job would have called: another preloaded library's, or libc's.
Dlsym NextDlsym();

// These give null for a name that is not found. The first searches the global scope, and the others
// a library that the job has loaded.
void* FindAfterTracer(const char* name);
void* FindInLibrary(const char* library, const char* name);
inline void* FindInDriver(const char* name) { return FindInLibrary("libcuda.so.1", name); }

// What a direct call of a driver's function would have reached.
void* FindNext(const char* name);

}  // namespace launchgate::trace
