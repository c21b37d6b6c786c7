// Judges the facts that launchgate/scan.h reads. docs/check.md states the rules.
#pragma once

#include <vector>

#include "launchgate/backend.h"
#include "launchgate/devices.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

struct CheckSettings {
  v1::CheckOptions options;
  // With none, the report says what the workload holds and which architectures that covers.
  DeviceSelection devices;
  // Whose devices those are. If it is null, or is a daemon that cannot take the workload for its
  // size or its age, the same rules run in this process.
  const Backend* backend = nullptr;
  // An earlier workload, such as the last release's.
  const v1::Workload* baseline = nullptr;
  // How many kernels each gap and each regression names.
  size_t most_titles = 20;
};

absl::StatusOr<v1::CheckReport> CheckWorkload(const v1::Workload& workload,
                                              const CheckSettings& settings);

}  // namespace launchgate
