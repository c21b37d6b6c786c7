#pragma once

#include <filesystem>
#include <optional>

#include "launchgate/workload.h"

namespace launchgate {

// The launch that Triton would make of each kernel under `folder`. `given` can pick kernels by
// name, give the grid in programs as Triton's callers do, and add demands.
absl::StatusOr<Workload> ReadTritonCache(const std::filesystem::path& folder,
                                         const v1::Launch& given);

// The launch for one entry's metadata, at the smallest valid grid. Absent for any other JSON, and
// for another backend's.
std::optional<absl::StatusOr<v1::Launch>> TritonLaunch(std::string_view metadata);

}  // namespace launchgate
