// Says each gap of a workload once, however many GPUs, parts and packages share it.
#pragma once

#include "launchgate/check_workload.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {

// Adds the findings of the report's devices, whose gaps still list their kernels by index.
void AddFindings(const v1::Workload& workload, const CheckSettings& settings, KernelTitles& titles,
                 v1::CheckReport* report);

}  // namespace launchgate
