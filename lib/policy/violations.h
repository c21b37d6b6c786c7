#pragma once

#include "launchgate/launch.h"
#include "lib/policy/model.h"

namespace launchgate {

// An assessment with what it is about.
struct Judged {
  const KernelModel& model;
  const LaunchSpec& launch;
  const Assessment& assessment;
};

// Sets the code, the figures and the scope.
void SetFigures(const Judged& judged, const Finding& finding, v1::Violation* violation);

// Sets the message and the fix.
void SetWords(const Judged& judged, const Finding& finding, v1::Violation* violation);

}  // namespace launchgate
