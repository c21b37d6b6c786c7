#pragma once

#include <optional>

#include "launchgate/launch.h"
#include "lib/policy/assess/model.h"

namespace launchgate {

// A launch near a rejected one that Assess admits, if one is found. It changes the launch for one
// finding at a time, by the mend columns of the rule table, and assesses it again after each.
std::optional<LaunchSpec> MendLaunch(const KernelModel& model, const LaunchSpec& rejected,
                                     const Conditions& conditions);

// Suggests a launch near `rejected` that Assess admits, if one is found. `spec` is its parsed form.
void WriteSuggestion(const KernelModel& model, const v1::Launch& rejected, const LaunchSpec& spec,
                     const Conditions& conditions, v1::Verdict* verdict);

}  // namespace launchgate
