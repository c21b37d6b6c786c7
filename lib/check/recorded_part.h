// The rules for a part that `launchgate run` recorded. docs/run.md states them.
#pragma once

#include "absl/container/flat_hash_set.h"
#include "lib/check/gaps.h"
#include "lib/check/part_check.h"

namespace launchgate {

// Whether a recorded part says nothing of the kernels that the job would use on a GPU. On another
// architecture a compiler makes other code, and NVIDIA's libraries choose other kernels.
bool IsNoEvidence(const PartIndex& index, int compute_capability, bool strict);

// The kernels that only returned or printed on the recorded GPU. The job evidently tolerates them.
absl::flat_hash_set<uint32_t> HarmlessStubs(const v1::Workload& workload, const PartIndex& index);

// Replays the launches of the kernels that load, and adds a gap for each that would fail. Returns
// the most memory that a launch needs.
uint64_t ReplayLaunches(const PartQuestion& question, DeviceRules& rules, GapList& gaps);

}  // namespace launchgate
