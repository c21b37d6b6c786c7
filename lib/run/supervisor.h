// Runs a job's command with the signals, streams and exit status that it would have alone. The
// monitor is a separate process, so that a crash of the monitor cannot change them.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lib/base/file.h"

namespace launchgate {

// What the monitor's process is given.
struct MonitorLink {
  // The socket to which the tracers connect.
  Fd listener;
  // Becomes readable when the job has ended. ReadExitStatus reads it.
  Fd job_ended;
  pid_t job = 0;
};

// Returns the job's exit status as a shell reports it, or nullopt if the supervisor died first.
std::optional<int> ReadExitStatus(const Fd& job_ended);

struct JobEnd {
  // The job's status from waitpid().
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
