#pragma once

#include <string>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Reads single fatbins of a scanned program or library again. Safe from many threads.
class BinaryFile {
 public:
  BinaryFile(Fd fd, std::vector<uint64_t> fatbin_offsets)
      : fd_(std::move(fd)), offsets_(std::move(fatbin_offsets)) {}

  // The part's fatbin of this index, cut down to the image that a GPU's driver would take.
  absl::StatusOr<std::string> Slice(size_t fatbin, int compute_capability) const {
    const auto read = [&](uint64_t offset, uint64_t size) {
      return ReadAt(fd_.get(), offsets_.at(fatbin) + offset, size);
    };
    ABSL_ASSIGN_OR_RETURN(const FatbinIndex index, IndexFatbin(read, INT64_MAX));
    return SliceFatbin(read, index, compute_capability);
  }

 private:
  Fd fd_;
  std::vector<uint64_t> offsets_;
};

}  // namespace launchgate
