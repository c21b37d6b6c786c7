// Finds the root file system in an Apptainer SIF file.
#pragma once

#include "launchgate/v1/container.pb.h"
#include "lib/workload/scan/input.h"

namespace launchgate {

struct SifSystem {
  // Where the SquashFS partition starts.
  uint64_t offset = 0;
  // The processor, and why the image is unknown if it has more than that partition.
  v1::ContainerImage facts;
};

// DATA_LOSS for damage, and UNIMPLEMENTED if the root is no plain SquashFS partition.
absl::StatusOr<SifSystem> FindSifSystem(Input& input, uint64_t file_bytes);

}  // namespace launchgate
