#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// Whether JSON, or its start, is meant as a saved workload.
bool IsSavedWorkload(std::string_view json);

// The result is valid.
absl::StatusOr<v1::Workload> ParseSavedWorkload(std::string_view json);

}  // namespace launchgate
