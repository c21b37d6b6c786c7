// The fatbins of an executable or a shared library, read a piece at a time.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/file.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Safe from many threads.
class BinaryFile {
 public:
  // Reads only headers. The fatbins are numbered as in the part that a scan makes of the file.
  static absl::StatusOr<BinaryFile> Open(const std::string& path, size_t expected_fatbins);

  // A fatbin cut down to the image that this GPU's driver would take.
  absl::StatusOr<std::string> Slice(size_t fatbin, int compute_capability) const;

 private:
  struct Fatbin {
    uint64_t offset = 0;
    FatbinIndex index;
  };

  explicit BinaryFile(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
  std::vector<Fatbin> fatbins_;
};

}  // namespace launchgate
