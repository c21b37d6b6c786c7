#pragma once

#include "launchgate/launch.h"
#include "lib/policy/assess/model.h"

namespace launchgate {

// Suggests a launch near `rejected` that Assess admits, if one is found. `spec` is its parsed form.
void WriteSuggestion(const KernelModel& model, const v1::Launch& rejected, const LaunchSpec& spec,
                     const Conditions& conditions, v1::Verdict* verdict);

}  // namespace launchgate
