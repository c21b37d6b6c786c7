#pragma once

#include "absl/status/status.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// False for a module that has only its digest, as the modules of a batch do.
inline bool HasFacts(const v1::Part& part) {
  return part.digest().empty() || !part.fatbins().empty() || !part.error().empty();
}

// Checks a workload that came from a file or a caller, so that the rules can trust its indices.
absl::Status ValidateWorkload(const v1::Workload& workload);

}  // namespace launchgate
