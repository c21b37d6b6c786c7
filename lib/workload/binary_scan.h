#pragma once

#include "absl/functional/function_ref.h"
#include "launchgate/evaluate.h"
#include "lib/workload/binary_file.h"

namespace launchgate {

// A module that is past one of the daemon's limits is unknown, and no error.
absl::StatusOr<v1::Inspection> InspectOnDevice(const Backend& backend, const Module& module,
                                               const v1::Device& device,
                                               v1::InspectRequest request);

// One binary of a workload, and where it is being judged.
struct BinaryScan {
  // Called by one thread at a time, in any order. An error ends the scan.
  using Visit =
      absl::FunctionRef<absl::Status(size_t fatbin, size_t device, const v1::Inspection&)>;

  // Inspects each fatbin on each device. A fatbin that is past one of the daemon's limits is
  // unknown, and any other error ends the scan.
  absl::Status InspectFatbins(const v1::InspectRequest& request, Visit visit) const;

  const Backend& backend;
  const std::vector<v1::Device>& devices;
  const EvaluateOptions& options;
  const v1::Part& part;
  const BinaryFile& file;
  // Send every image of a fatbin, and not only the one that the device takes.
  bool whole_fatbins = false;
};

// Makes the scopes of a verdict on one image true of the whole binary, which may hold other code
// for other GPUs.
void NarrowScopesToBinary(v1::Verdict* verdict);

}  // namespace launchgate
