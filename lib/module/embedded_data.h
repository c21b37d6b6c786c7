// Searches the data of a host binary for GPU code outside fatbins, and for a compiler's or a
// runtime's version.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "launchgate/v1/kernel.pb.h"
#include "lib/module/elf.h"

namespace launchgate {

struct BareImage {
  v1::ModuleFormat format = v1::MODULE_FORMAT_UNSPECIFIED;
  FileRange range;
};

// Finds what starts like PTX or like a linked cubin. Only reading an image shows that it is one.
absl::StatusOr<std::vector<BareImage>> FindBareImages(int fd, std::span<const FileRange> data);

// "12.8" from the text that NVIDIA's compilers print for --version; empty if there is none.
absl::StatusOr<std::string> FindCompilerVersion(int fd, std::span<const FileRange> data);

// The `a` targets that a compiler's own table names, such as 120 for "sm_120a".
absl::StatusOr<std::set<int>> FindSpecificTargets(int fd, std::span<const FileRange> data);

// The driver functions that a CUDA runtime in this data looks up. Empty if there is no runtime.
absl::StatusOr<std::set<std::string>> FindCallsOfRuntime(int fd, FileRange data);

}  // namespace launchgate
