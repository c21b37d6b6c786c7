#include "lib/base/text_file.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {

std::string InputName(const std::string& path) { return path == "-" ? "stdin" : Printable(path); }

absl::StatusOr<std::string> ReadTextFile(const std::string& path, const TextLimits& limits) {
  uint64_t line = 1;
  uint64_t line_bytes = 0;
  const auto fail = [&](std::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(InputName(path), ": line ", line, ": ", why));
  };
  const auto check = [&](std::string_view piece) {
    for (const char byte : piece) {
      if (byte == '\0') return fail(kHoldsNul);
      if (byte == '\n') {
        ++line;
        line_bytes = 0;
      } else if (++line_bytes > limits.line_bytes) {
        return fail(absl::StrCat("it is longer than ", HumanBytes(limits.line_bytes)));
      }
    }
    return absl::OkStatus();
  };
  ABSL_ASSIGN_OR_RETURN(std::string text,
                        ReadFile(path == "-" ? "/dev/stdin" : path, limits.file_bytes, check));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace launchgate
