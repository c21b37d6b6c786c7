#pragma once

#include <string>

#include "lib/base/file.h"

namespace launchgate {

inline constexpr std::string_view kHoldsNul =
    "it holds a NUL byte, as UTF-16 does; save the file as UTF-8";

struct TextLimits {
  uint64_t file_bytes = kMostFileBytes;
  uint64_t line_bytes = kMostFileBytes;
};

// For a file of one record a line.
inline constexpr TextLimits kRecordLines{.line_bytes = 1 << 20};

// How messages name a path: "-" is "stdin".
std::string InputName(const std::string& path);

// A UTF-8 file without its byte order mark. "-" is standard input. It fails at the first NUL byte
// or line that is too long, and names the line.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, const TextLimits& limits = {});

}  // namespace launchgate
