// Finds the successful launches that do no work, are near a limit, or are worth tuning.
#pragma once

#include "lib/run/ledger.h"

namespace launchgate {

// Adds the report's `kernels`, `hazards`, `near_limits` and `inefficient`.
void FindRisks(const Ledger& ledger, v1::RunReport* report);

}  // namespace launchgate
