// Each command prints its answer and gives the exit status. An error is exit status 2.
#pragma once

#include "absl/status/statusor.h"
#include "client/cli/options.h"

namespace launchgate::cli {

absl::StatusOr<int> RunDevices(const Options& options);
absl::StatusOr<int> RunProfiles(const Options& options);
absl::StatusOr<int> RunHealth(const Options& options);
absl::StatusOr<int> RunDrain(const Options& options);
absl::StatusOr<int> RunResume(const Options& options);
absl::StatusOr<int> RunInspect(const Options& options);
absl::StatusOr<int> RunAdmit(const Options& options);
absl::StatusOr<int> RunCheck(const Options& options);
absl::StatusOr<int> RunPlan(const Options& options);
absl::StatusOr<int> RunPlace(const Options& options);
absl::StatusOr<int> RunAudit(const Options& options);
absl::StatusOr<int> RunDraftSite(const Options& options);
// It returns only for bad usage, and otherwise ends the process as the job ended.
absl::StatusOr<int> RunJob(const Options& options);

}  // namespace launchgate::cli
