// Runs a job's command so that its signals, streams and exit status are its own. The monitor is a
// process apart, so that nothing which befalls it can change them.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lib/base/file.h"

namespace launchgate {

// What the monitor's process is given.
struct MonitorLink {
  // The tracers connect to it.
  Fd listener;
  // Becomes readable when the job has ended. ReadExitStatus reads it.
  Fd job_ended;
  pid_t job = 0;
};

// As a shell gives it. Absent if the supervisor was killed first.
std::optional<int> ReadExitStatus(const Fd& job_ended);

struct JobEnd {
  // As waitpid gives it.
  int wait_status = 0;
  // Why the command could not be started, or why the monitor did not finish.
  absl::Status problem;
};

// Runs `command` with the tracer preloaded, and `monitor` in a forked process, and waits for both.
// It must be called while this process has only one thread. An error means that nothing was run.
absl::StatusOr<JobEnd> Supervise(std::vector<std::string> command,
                                 absl::FunctionRef<void(MonitorLink)> monitor);

// Ends this process with the job's exit status, or by the signal that ended the job.
[[noreturn]] void ExitLike(int wait_status);

}  // namespace launchgate
