#pragma once

#include <string>
#include <string_view>

#include "launchgate/launch.h"

namespace launchgate {

// The verdict as one line in the cuda-kernel-capability-v1 format.
std::string SummaryLine(std::string_view kernel, const LaunchSpec& launch,
                        const Assessment& assessment);
// The same into a string, whose memory is used again.
void WriteSummaryLine(std::string_view kernel, const LaunchSpec& launch,
                      const Assessment& assessment, std::string* to);

// The line for a launch that could not be assessed.
std::string UnknownSummaryLine(std::string_view kernel, const LaunchSpec& launch);

}  // namespace launchgate
