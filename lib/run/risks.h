// What is worth saying of the launches that the driver took.
#pragma once

#include "lib/run/ledger.h"

namespace launchgate {

// Adds the report's `kernels`, `hazards`, `near_limits` and `inefficient`.
void FindRisks(const Ledger& ledger, v1::RunReport* report);

}  // namespace launchgate
