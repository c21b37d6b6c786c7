// Notices the first call that returns a kernel's fault, and whether that call can be the cause.
#pragma once

#include "lib/trace/outbox.h"

namespace launchgate::trace {

// Call this when cuInit first succeeds, which is when the driver reads CUDA_LAUNCH_BLOCKING.
void ReadLaunchBlocking();

// Lives for as long as a launch of a kernel or a graph is in the driver and being recorded.
class RunningLaunch {
 public:
  RunningLaunch();
  RunningLaunch(const RunningLaunch&) = delete;
  RunningLaunch& operator=(const RunningLaunch&) = delete;
  ~RunningLaunch();
};

// For both, the call's result must be a fault.
void RecordFault(const Call& call);
// `kernel` is null for a graph.
void RecordFaultAtLaunch(const Call& call, CUfunction kernel, const Shape& shape);

}  // namespace launchgate::trace
