// Reads one file of GPU code: a host binary, a fatbin, a cubin or PTX.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/module/elf.h"
#include "lib/module/file_kind.h"
#include "lib/workload/scan/context.h"
#include "lib/workload/scan/input.h"

namespace launchgate {

// A part whose images are read by the scan's tasks.
class PendingPart {
 public:
  void Fail(const absl::Status& error);

  // Once the tasks have ended: the part, which has no path yet, or the first fault of an image.
  absl::StatusOr<v1::Part> Finished();

  v1::Part part;
  // For each fatbin of a binary, whether the driver is ever given the fatbin. Finished drops the
  // others.
  std::vector<bool> is_loaded;
  // Where in the binary each fatbin that Finished keeps lies.
  std::vector<FileRange> fatbin_ranges;
  bool is_program = false;
  // The sonames that a binary links.
  std::vector<std::string> links;

 private:
  Mutex mutex_;
  absl::Status error_ ABSL_GUARDED_BY(mutex_);
};

// Whether a binary has GPU code, imports driver calls, or compiles GPU code.
bool BearsOnGpu(const v1::Part& binary);

// `name` is the file's name or, for an object, its static library's name. A host binary may turn
// out to have no fatbins.
absl::StatusOr<std::shared_ptr<PendingPart>> ReadCode(const std::shared_ptr<Input>& input,
                                                      FileKind kind, const std::string& name,
                                                      ScanContext& context);

}  // namespace launchgate
