// Finds what is worse in a workload than in an earlier one. docs/ci.md states the rules.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

// Adds regressions and notes to the report. Kernels' figures are compared on `devices` or, with
// none, on each architecture that `workload` has cubins for. A regression names at most
// `most_titles` kernels.
absl::Status CompareWithBaseline(const v1::Workload& baseline, const v1::Workload& workload,
                                 const v1::CheckOptions& options,
                                 std::span<const v1::Device> devices, size_t most_titles,
                                 v1::CheckReport* report);

}  // namespace launchgate
