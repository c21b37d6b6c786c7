// Judges the facts that launchgate/scan.h reads. docs/check.md states the rules.
#pragma once

#include <string>
#include <vector>

#include "launchgate/backend.h"
#include "launchgate/devices.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate {

struct CheckSettings {
  v1::CheckOptions options;
  // With none, the report says what the workload holds and which architectures that covers.
  DeviceSelection devices;
  // The daemon or core that has those devices. The same rules run in this process if the backend is
  // null, if the workload is past a daemon's limits, or if the daemon is too old.
  const Backend* backend = nullptr;
  // An earlier workload, such as the last release's.
  const v1::Workload* baseline = nullptr;
  // How many kernels each gap and each regression names.
  size_t most_titles = 20;
  // Verdicts that a backend gave on launches of the workload's parts. They replace what the facts
  // say of those parts' launches, and the rules then run in this process.
  const google::protobuf::RepeatedPtrField<v1::LaunchResult>* asked_launches = nullptr;
  // What the report calls the baseline.
  std::string baseline_name;
  // Compare with the baseline only on the devices, and only for the drivers that they have.
  bool only_named = false;
  // Globs for the regressions that are intended. docs/ci.md has their forms.
  std::vector<std::string> accept;
};

absl::StatusOr<v1::CheckReport> CheckWorkload(const v1::Workload& workload,
                                              const CheckSettings& settings);

}  // namespace launchgate
