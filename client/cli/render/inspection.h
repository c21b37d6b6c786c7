#pragma once

#include <string>
#include <string_view>

#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// Whether a module loads on one device, its images, and a table of its kernels.
std::string InspectionText(std::string_view path, const v1::Inspection& inspection);

// The targets and kernels of each part of a workload that holds only facts.
std::string PartsText(const v1::Report& report);

}  // namespace launchgate::cli
