// What --json prints. Each function gives one line, with its line break.
#pragma once

#include <string>

#include "launchgate/place.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

std::string JsonLine(const google::protobuf::Message& message);

// The verdict, with the key `module` added for an entry of a Triton cache.
std::string LaunchJson(const v1::Workload& workload, const v1::LaunchResult& result);

// The verdict, with the binary's path and counts added.
std::string LoadJson(const v1::Workload& workload, const v1::LoadResult& load);

std::string PlacementJson(const Placement& placement);

std::string HealthJson(std::string_view status);

}  // namespace launchgate::cli
