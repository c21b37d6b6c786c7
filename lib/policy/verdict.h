// Turns assessments into the verdicts that callers see.
#pragma once

#include <string_view>

#include "launchgate/launch.h"
#include "lib/policy/model.h"

namespace launchgate {

// The full verdict on `launch`, of which `spec` is the parsed form.
void WriteVerdict(const KernelModel& model, const v1::Launch& launch, const LaunchSpec& spec,
                  const Conditions& conditions, v1::Verdict* verdict);

// The decision, the violations' figures, the driver's error and blocks per SM.
void WriteBriefVerdict(const KernelModel& model, const LaunchSpec& spec,
                       const Conditions& conditions, v1::Verdict* verdict);

// Whether the module loads at all.
void WriteLoadVerdict(const KernelModel& model, const LaunchSpec& spec,
                      const Conditions& conditions, v1::Verdict* verdict);

// For when there is nothing to judge by. `spec` is null for a question with no launch.
void WriteUnknownVerdict(const v1::Device& device, std::string_view digest, std::string_view kernel,
                         const LaunchSpec* spec, std::string_view reason, v1::Verdict* verdict);

void AddWarning(v1::Hazard code, std::string message, v1::Verdict* verdict);

}  // namespace launchgate
