// A scan that also tells where each part's code is, for a caller that will compile or launch it.
#pragma once

#include <map>
#include <optional>

#include "launchgate/scan.h"

namespace launchgate {

// Which paths a scan takes.
enum class Accepted : uint8_t {
  // Those that ScanWorkload takes.
  kKnownKinds,
  // Also a damaged module or a file of no known kind. The driver's refusal of it is a verdict.
  kAnyFile,
  // Only such a file, a module or a binary. The libraries that a binary links are not read.
  kOneCodeFile,
};

struct ScannedFiles {
  v1::Workload facts;
  // In step with the parts: each path before it was made printable. Empty for a saved part.
  std::vector<std::string> paths;
  // The parts that the caller named as files of their own. A pipe can be read only once, so a
  // module that came through one has its bytes here.
  std::map<uint32_t, std::optional<Module>> named;
};

absl::StatusOr<ScannedFiles> ScanFiles(const std::vector<std::string>& paths,
                                       const ScanOptions& options, Accepted accepted);

}  // namespace launchgate
