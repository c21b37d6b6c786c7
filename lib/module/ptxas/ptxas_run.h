// One run of ptxas in a child process: a program, or the same compiler as the nvPTXCompiler library
// that is linked in. Its files are in memory, so none is ever left. It forks, so it is for
// single-threaded processes, and it has no deadline of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/module/compiler_log.h"

namespace launchgate {

struct PtxasRun {
  // Such as "13.0.88".
  absl::StatusOr<std::string> Version() const;

  // The cubin; nothing where the compiler refuses, with the reasons in `log`.
  absl::StatusOr<std::optional<std::string>> Compile(std::string_view ptx,
                                                     const std::vector<std::string>& options,
                                                     CompilerLog* log) const;

  // Empty for the library.
  std::string program;
  uint64_t max_memory_bytes = 0;
  uint64_t max_output_bytes = 0;
};

}  // namespace launchgate
