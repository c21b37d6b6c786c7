#pragma once

#include "launchgate/evaluate.h"

namespace launchgate {

// A cubin from before CUDA 12.6 gives a kernel's local memory, but not how much of that is spills.
// This sets `known_spill_bytes` in each launch of such a cubin, by compiling the PTX beside it.
absl::Status FillInSpills(const Backend& backend, const DeviceSelection& devices,
                          const Workload& workload, BatchItems* launches);

}  // namespace launchgate
