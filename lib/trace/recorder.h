// Turns the driver calls that have just returned into records. Safe from many threads.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string_view>

#include "lib/trace/outbox.h"

namespace launchgate::trace {

// Records a call that has no handle or shape.
void RecordCall(const Call& call, Event event);

void RecordNewContext(const Call& call, CUdevice device);
// A context's end frees its modules with no unload call, and the driver reuses their handles.
void RecordContextEnd();

// `handle` is null for a load or a look-up that failed.
void RecordLoad(const Call& call, const void* handle, const void* image);
void RecordLoadOfFile(const Call& call, const void* handle, const char* path);
void RecordUnload(const Call& call, const void* handle);
void RecordLookup(const Call& call, const void* handle, const void* owner, const char* name);

// The PTX, cubin or fatbin that a call of the linker took, in memory or in a file. Or neither.
struct LinkInput {
  std::string_view bytes;
  const char* path = nullptr;
};

// `error_log` is the job's whole buffer for the linker's errors.
void RecordLink(const Call& call, const LinkInput& input, std::string_view error_log);

// A `device` of -1 means the current context's GPU.
void RecordFailedAttribute(const Call& call, CUfunction kernel, CUfunction_attribute attribute,
                           int value, int device);

void RecordLaunch(const Call& call, Event event, CUfunction kernel, const Shape& shape,
                  CUstream stream = nullptr);
// How often this thread has called RecordLaunch.
uint32_t LaunchesOfThread();

}  // namespace launchgate::trace
