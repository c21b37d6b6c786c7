#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace launchgate {

// These need only a file's first 64 bytes.
bool IsElf(std::string_view bytes);
bool IsCubin(std::string_view bytes);

struct FileRange {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// Where an executable or a library keeps the sections of this name. Reads only its headers.
absl::StatusOr<std::vector<FileRange>> FindSections(int fd, std::string_view name);

}  // namespace launchgate
