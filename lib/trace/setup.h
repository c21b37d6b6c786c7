// Tells the monitor how this process looked for the driver, and what it found.
#pragma once

#include "lib/trace/outbox.h"

namespace launchgate::trace {

// Whether a file's name or path is that of a libcuda.
bool NamesLibcuda(const char* path);

// Call this before the dlopen of a libcuda. Only the monitor can tell that the dlopen failed.
void RecordOpenDriver(const char* name, const void* caller);
// Call this when dlsym has found a function of the driver.
void RecordFindDriver();
// Call this before `caller` looks up cuGetProcAddress, which a runtime does as it starts.
void RecordRuntimeStart(const void* caller);

void RecordInit(const Call& call);
// For any call that returned CUDA_ERROR_NOT_INITIALIZED.
void RecordNotInitialized(const Call& call);

// Tells of the files that were loaded since cuInit, such as a compiler. Call this before a dlsym,
// which nearly always follows a dlopen, since the tracer never sees a dlopen return.
void RecordNewFiles();

}  // namespace launchgate::trace
