// Turns findings into the violations of a verdict.
#pragma once

#include "launchgate/launch.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// An assessment, with the kernel and the launch that it is about.
struct AssessedLaunch {
  std::string_view native_sm() const { return resolved.device.caps().derived().native_sm(); }

  const ResolvedKernel& resolved;
  const LaunchSpec& launch;
  const Assessment& assessment;
  const KernelModel& model = resolved.model;
};

// Writes the decision and its violations. Each has a message and a fix only `with_words`.
void WriteDecision(const AssessedLaunch& assessed, bool with_words, v1::Verdict* verdict);

}  // namespace launchgate
