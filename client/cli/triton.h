#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/batch.h"

namespace launchgate::cli {

// The launch that Triton would make of each kernel under `folder`. `flags` can pick kernels by
// name, give the grid in programs as Triton's callers do, and add demands.
absl::StatusOr<Batch> ReadTritonCache(const std::filesystem::path& folder, const v1::Launch& flags,
                                      std::vector<std::string>* notes);

}  // namespace launchgate::cli
