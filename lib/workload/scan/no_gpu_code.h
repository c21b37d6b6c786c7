#pragma once

#include <string>

#include "launchgate/scan.h"

namespace launchgate {

// The status for which FoundNoGpuCode holds. `found` has the scan's notes and container images.
absl::Status NoGpuCode(const std::string& message, const v1::Workload& found);

}  // namespace launchgate
