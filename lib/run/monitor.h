// Follows a traced job to its end. docs/run.md says what it finds.
#pragma once

#include "launchgate/v1/run.pb.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/run/ledger.h"
#include "lib/run/supervisor.h"

namespace launchgate {

struct MonitorOptions {
  Ledger::Listeners listeners;
  bool makes_recording = false;
};

struct MonitorResult {
  v1::RunReport report;
  // Set only with MonitorOptions::makes_recording.
  absl::StatusOr<v1::Workload> recording;
};

// Returns when the job has ended, or its supervisor has. Takes the link's listener.
MonitorResult MonitorJob(MonitorLink& link, const MonitorOptions& options);

}  // namespace launchgate
