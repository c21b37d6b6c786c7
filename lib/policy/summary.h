#pragma once

#include <string>
#include <string_view>

#include "launchgate/launch.h"

namespace launchgate {

// The verdict as one line in the cuda-kernel-capability-v1 format.
std::string SummaryLine(std::string_view kernel, const LaunchSpec& launch,
                        const Assessment& assessment);

}  // namespace launchgate
