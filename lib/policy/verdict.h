// Turns assessments into the verdicts that callers see.
#pragma once

#include <string_view>

#include "launchgate/launch.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// The full verdict on `launch`, of which `spec` is the parsed form.
void WriteVerdict(const ResolvedKernel& resolved, const v1::Launch& launch, const LaunchSpec& spec,
                  const Conditions& conditions, v1::Verdict* verdict);

// The decision, the violations' figures, the driver's error and blocks per SM.
void WriteBriefVerdict(const ResolvedKernel& resolved, const LaunchSpec& spec,
                       const Conditions& conditions, v1::Verdict* verdict);

// Whether the module loads at all.
void WriteLoadVerdict(const ResolvedKernel& resolved, const LaunchSpec& spec,
                      const Conditions& conditions, v1::Verdict* verdict);

// For when there are no facts to judge by. `spec` is null for a question with no launch.
void WriteUnknownVerdict(const v1::Device& device, std::string_view digest, std::string_view kernel,
                         const LaunchSpec* spec, std::string_view reason, v1::Verdict* verdict);

// Says which device a verdict is about.
void WriteDeviceBasis(const v1::Device& device, v1::Basis* basis);

// The two parts of WriteVerdict, for a caller with many launches of one module.
void WriteVerdictWithoutBasis(const ResolvedKernel& resolved, const v1::Launch& launch,
                              const LaunchSpec& spec, const Conditions& conditions,
                              v1::Verdict* verdict);
void WriteBasis(const v1::Device& device, const v1::ModuleFacts& module, v1::Basis* basis);

}  // namespace launchgate
