// A scan that also tells where each part's code is, for a caller that will compile or launch it.
#pragma once

#include <map>
#include <optional>

#include "launchgate/scan.h"
#include "lib/module/elf.h"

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

struct NamedFile {
  // The bytes of a module that came through a pipe, which can be read only once.
  std::optional<Module> piped;
  // In step with a binary's fatbins.
  std::vector<FileRange> fatbin_ranges;
};

struct ScannedFiles {
  v1::Workload facts;
  // In step with the parts: each path before it was made printable. Empty for a saved part.
  std::vector<std::string> paths;
  // By part, the files that the caller named as modules or binaries of their own.
  std::map<uint32_t, NamedFile> named;
};

absl::StatusOr<ScannedFiles> ScanFiles(const std::vector<std::string>& paths,
                                       const ScanOptions& options, Accepted accepted);

}  // namespace launchgate
