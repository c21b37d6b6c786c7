// Watches the result of each driver function that has no hook, since any of them can be the first
// to return a kernel's fault.
#pragma once

#include "lib/trace/outbox.h"

namespace launchgate::trace {

// Records what any failed call can show: a fault, or that the process was forked after cuInit.
void WatchFailure(const Call& call);

// Returns a function that calls `real` with the same arguments and watches its result. `name` is
// copied. Returns `real` itself if it can report no fault, or once there is no room for more.
void* Watch(const char* name, void* real);

}  // namespace launchgate::trace
