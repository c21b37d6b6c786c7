// Whether a binary's GPU code loads, in words.
#pragma once

#include <string>

#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// One binary on each device.
std::string LoadsText(const v1::Workload& workload, const v1::Report& report);

}  // namespace launchgate::cli
