#pragma once

#include <string>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/module/elf.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Reads single fatbins of a scanned program or library again. Safe from many threads.
class BinaryFile {
 public:
  BinaryFile(Fd fd, std::vector<FileRange> fatbins)
      : fd_(std::move(fd)), fatbins_(std::move(fatbins)) {}

  // The part's fatbin of this index, cut down to the image that a GPU's driver would take.
  // A bare image is given whole.
  absl::StatusOr<std::string> Slice(size_t fatbin, int compute_capability) const {
    const FileRange& range = fatbins_.at(fatbin);
    const auto read = [&](uint64_t offset, uint64_t size) {
      return ReadAt(fd_.get(), range.offset + offset, size);
    };
    ABSL_ASSIGN_OR_RETURN(const std::string magic, read(0, sizeof(uint32_t)));
    if (!IsFatbin(magic)) return read(0, range.bytes);
    ABSL_ASSIGN_OR_RETURN(const FatbinIndex index, IndexFatbin(read, INT64_MAX));
    return SliceFatbin(read, index, compute_capability);
  }

 private:
  Fd fd_;
  std::vector<FileRange> fatbins_;
};

}  // namespace launchgate
