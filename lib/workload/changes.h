// Turns the many small changes since a baseline into the few entries of a report.
#pragma once

#include <string>
#include <vector>

#include "launchgate/check_workload.h"

namespace launchgate {

// One change of one kernel, or of the whole build, in one place.
struct Change {
  v1::RegressionKind kind = v1::REGRESSION_KIND_UNSPECIFIED;
  std::string message;
  // Orders the changes of one kind: the larger, the more it matters.
  double size = 0;
  // An architecture or a GPU; empty for everywhere.
  std::string place;
  // Positions among the report's devices.
  std::vector<uint32_t> devices;
  // The entry name; null for the whole build.
  const std::string* kernel = nullptr;
  // Places with this change share an entry, even if their kernels differ.
  bool merges = false;
};

// Sets the report's regressions, accepted regressions and gains. A note names each glob of
// `settings.accept` that accepted nothing.
void WriteChanges(const std::vector<Change>& worse, const std::vector<Change>& better,
                  const CheckSettings& settings, v1::CheckReport* report);

}  // namespace launchgate
