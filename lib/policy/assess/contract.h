#pragma once

#include "lib/policy/assess/findings.h"
#include "lib/policy/assess/model.h"

namespace launchgate {

// Why no launch could be held to this contract, as static text; empty if one can.
std::string_view ContractFault(const ContractSpec& contract);

// Checks a launch against its caller's contract. `shape` has its shapes and occupancy filled in.
void CheckContract(const ContractSpec& contract, const KernelModel& model, const LaunchSpec& launch,
                   const Assessment& shape, Findings& findings);

}  // namespace launchgate
