#pragma once

#include "launchgate/v1/launch.pb.h"

namespace launchgate {

// The launch that Triton makes when it is called with `given`, whose grid counts programs as
// Triton's callers do. `listed` is the cache entry's launch of one program. `given` also adds its
// demands, such as thresholds. Both launches are valid.
v1::Launch TritonLaunchWith(const v1::Launch& listed, v1::Launch given);

// Triton makes no launch for an empty grid, but has by then loaded the kernel and checked a block.
bool IsEmptyGrid(const v1::Launch& launch);

// Triton's only cluster size that is not portable.
inline constexpr uint32_t kTritonLargeCluster = 16;

}  // namespace launchgate
