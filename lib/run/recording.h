#pragma once

#include "launchgate/v1/workload.pb.h"
#include "lib/run/ledger.h"

namespace launchgate {

// Returns the parts and kernels that a job used, with their distinct launches and no code. Each gap
// in the trace becomes a part with an error, so that no check admits a partly seen job. Fails if
// the job used no kernel.
absl::StatusOr<v1::Workload> MakeRecording(const Ledger& ledger);

}  // namespace launchgate
