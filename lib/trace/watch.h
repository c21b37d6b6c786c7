// Watches the result of each driver function that has no hook, since any of them can be the first
// to return a kernel's fault.
#pragma once

#include "lib/trace/outbox.h"

namespace launchgate::trace {

// Returns a function that calls `real` with the same arguments and watches its result. `name` is
// copied. Returns `real` itself once there is no room for more.
void* Watch(const char* name, void* real);

}  // namespace launchgate::trace
