// What --json prints. Each line is one object, and has its line break.
#pragma once

#include <string>

#include "launchgate/audit.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

std::string JsonLine(const google::protobuf::Message& message);

// The verdict, with the key `module` added for an entry of a Triton cache.
std::string LaunchJson(const v1::Workload& workload, const v1::LaunchResult& result);

// Of a workload that holds only facts: a line for each Triton kernel's launch on each device, and
// then each device's verdict with the path, the counts of fatbins and any kernels that were listed.
std::string LoadJson(std::string_view path, const v1::Report& report);

std::string PlacementJson(const Placement& placement);

std::string PodJson(const Pod& pod, const PlacedJob& job, const PodPlacement& placed);

std::string AuditJson(const AuditRow& row);

std::string HealthJson(std::string_view status);

}  // namespace launchgate::cli
