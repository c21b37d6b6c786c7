// Will an executable or a library load, and where does it keep a kernel?
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/cli/library_file.h"
#include "client/cli/session.h"

namespace launchgate::cli {

// All of a library's fatbins on one device.
struct LibraryLoad {
  v1::Verdict verdict;
  size_t load = 0;
  size_t fail = 0;
  size_t unknown = 0;
  // How many fatbins fail, or are unknown, for each reason.
  std::map<std::string, size_t> reasons;
};

// One for each of the session's devices. docs/cli.md gives the rule.
absl::StatusOr<std::vector<LibraryLoad>> CheckLoad(const Session& session,
                                                   const LibraryFile& library,
                                                   std::string_view driver_cuda_version);

// Prints that, and gives the exit status.
absl::StatusOr<int> ReportLoad(const Session& session, const LibraryFile& library,
                               const v1::Launch& launch, bool json);

struct KernelHome {
  // Where the kernel was not found, rewords a verdict on `module` to be about the whole library.
  void SpeakForLibrary(v1::Verdict* verdict) const;

  // The fatbin that holds the kernel. If none does, one that loads if there is any.
  Module module;
  // Why the kernel was not found; empty if it was.
  std::string absence;
  // Some fatbin could not be searched.
  bool in_doubt = false;
};

// One for each of the session's devices. An empty name means the library's only kernel.
absl::StatusOr<std::vector<KernelHome>> LocateKernel(const Session& session,
                                                     const LibraryFile& library,
                                                     std::string_view kernel);

}  // namespace launchgate::cli
