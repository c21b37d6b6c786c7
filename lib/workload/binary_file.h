// The fatbins of an executable or a shared library, read a piece at a time.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/module.h"
#include "lib/base/file.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Safe from many threads.
class BinaryFile {
 public:
  struct Fatbin {
    uint64_t offset = 0;
    FatbinIndex index;
  };

  // Reads no image. A file with no fatbin is an error.
  static absl::StatusOr<BinaryFile> Open(const std::string& path);

  const std::vector<Fatbin>& fatbins() const { return fatbins_; }

  // A fatbin cut down to the image that this GPU's driver would take.
  absl::StatusOr<Module> Slice(size_t fatbin, int compute_capability) const;

  absl::StatusOr<Module> Whole(size_t fatbin) const;

 private:
  explicit BinaryFile(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
  std::vector<Fatbin> fatbins_;
};

}  // namespace launchgate
