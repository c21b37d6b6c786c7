// Ends workers, and keeps track of those that do not end.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace launchgate {

// A worker and all that it started, in a process group of their own.
struct ProcessGroup {
  pid_t leader = 0;
  // "compiler" or "device".
  std::string role;
  // The GPU that it sees. Without one, a device worker sees them all and a compiler opens none.
  std::string uuid;

  bool has_driver() const { return !uuid.empty() || role == "device"; }
};

// Returns the leader's wait status. A process in the driver may not end even on SIGKILL: after 5 s
// the group counts as stuck, until it does end, and the status is 0.
int KillGroup(const ProcessGroup& group);

// Of this whole process, oldest first.
std::vector<ProcessGroup> StuckGroups();

// An error while a worker is stuck on the GPU that a new one would open.
absl::Status CheckNoneStuckFor(const ProcessGroup& wanted);

// An error while a stuck worker has the driver open.
absl::Status CheckNoneStuckInDriver();

}  // namespace launchgate
