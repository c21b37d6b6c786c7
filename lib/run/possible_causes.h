// Finds the problems that no failed call shows, such as a compiler that is too old for the GPU.
#pragma once

#include "launchgate/v1/run.pb.h"
#include "lib/run/ledger.h"
#include "lib/run/process_setup.h"

namespace launchgate {

// Adds the `possible_causes` of a job whose failure they could explain. The report's other fields
// must be set. `setup` is that of one of the job's processes, or is empty.
void AddPossibleCauses(Ledger& ledger, const ProcessSetup& setup, v1::RunReport* report);

}  // namespace launchgate
