#pragma once

#include <string>
#include <vector>

#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// A suite for each GPU, with a case for the whole and one for each part; and a suite for the
// baseline. A reject is a failure, an unknown an error, and a part that does not count is skipped.
std::string JunitXml(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                     bool verbose);

}  // namespace launchgate::cli
