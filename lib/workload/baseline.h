// Finds what is worse or better in a workload than in an earlier one. docs/ci.md states the rules.
#pragma once

#include "absl/status/status.h"
#include "launchgate/check_workload.h"

namespace launchgate {

// Adds regressions, gains and notes to a report that has its devices. Kernels' figures are compared
// on the settings' devices or, with none, on each architecture that `workload` has cubins for.
absl::Status CompareWithBaseline(const v1::Workload& baseline, const v1::Workload& workload,
                                 const CheckSettings& settings, v1::CheckReport* report);

}  // namespace launchgate
