#pragma once

#include "absl/status/status.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// Checks a workload that came from a file or a caller, so that the rules can trust its indices.
absl::Status ValidateWorkload(const v1::Workload& workload);

}  // namespace launchgate
