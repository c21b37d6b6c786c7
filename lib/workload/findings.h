// Says each gap of a workload once, however many GPUs, parts and packages share it.
#pragma once

#include <span>

#include "launchgate/v1/report.pb.h"

namespace launchgate {

// Adds the findings of the report's devices, whose gaps still list their kernels by index. A
// finding names at most `most_titles` kernels.
void AddFindings(const v1::Workload& workload, const v1::CheckOptions& options,
                 std::span<const v1::Device> devices, size_t most_titles, v1::CheckReport* report);

}  // namespace launchgate
