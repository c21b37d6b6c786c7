// Turns the driver calls that have just returned into records. Safe from many threads. No lock is
// held during a call of the driver.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "lib/trace/records.h"

namespace launchgate::trace {

// One call of the driver.
struct Call {
  const char* name;
  // An address in the code that made the call.
  const void* caller;
  CUresult result = CUDA_SUCCESS;
  uint64_t nanoseconds = 0;
  // The error's name if the CUDA runtime, not the driver, refused the call. Otherwise null.
  const char* error = nullptr;
};

// False once the monitor cannot be reached.
bool IsRecording();

// Records a call that has no handle or shape: Event::kInit or Event::kInstantiate.
void RecordCall(const Call& call, Event event);

// `handle` is null for a load or a look-up that failed.
void RecordLoad(const Call& call, const void* handle, const void* image);
void RecordLoadOfFile(const Call& call, const void* handle, const char* path);
void RecordUnload(const Call& call, const void* handle);
void RecordLookup(const Call& call, const void* handle, const void* owner, const char* name);

// A `device` of -1 means the current context's GPU.
void RecordFailedAttribute(const Call& call, CUfunction kernel, CUfunction_attribute attribute,
                           int value, int device);

void RecordLaunch(const Call& call, Event event, CUfunction kernel, const Shape& shape,
                  CUstream stream = nullptr);
// How often this thread has called RecordLaunch.
uint32_t LaunchesOfThread();
void CountGraphLaunch();

// Tells the monitor that some calls bypass the tracer.
void RecordGap();

}  // namespace launchgate::trace
