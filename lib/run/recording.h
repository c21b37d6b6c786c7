#pragma once

#include "launchgate/v1/workload.pb.h"
#include "lib/run/ledger.h"

namespace launchgate {

// The parts and kernels that a job used, with their distinct launches and no code. What was not
// seen is a part with an error, so that no check admits on half of a job. It is an error if the job
// used no kernel.
absl::StatusOr<v1::Workload> MakeRecording(const Ledger& ledger);

}  // namespace launchgate
