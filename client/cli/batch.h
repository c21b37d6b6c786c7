// Launches in bulk, and the JSON Lines file that lists them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "launchgate/client.h"

namespace launchgate::cli {

struct Batch {
  // Reads and hashes the file the first time that it is named.
  absl::StatusOr<uint32_t> AddModule(const std::filesystem::path& path);

  std::vector<Module> modules;
  // In step with `modules`.
  std::vector<std::string> paths;
  std::vector<v1::BatchItem> items;
  absl::flat_hash_map<std::string, uint32_t> index_of_path;
};

// "-" is standard input. A line's keys take the place of those in `defaults`.
absl::StatusOr<Batch> ReadBatch(const std::string& path, const v1::Launch& defaults);

}  // namespace launchgate::cli
