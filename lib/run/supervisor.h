// Runs a job's command with the signals, streams and exit status that it would have alone. The
// monitor is a separate process, so that a crash of the monitor cannot change them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lib/base/file.h"
#include "lib/base/time.h"

namespace launchgate {

// What the monitor's process is given.
struct MonitorLink {
  // The socket to which the tracers connect.
  Fd listener;
  // Becomes readable when the job has ended. ReadJobExit reads it.
  Fd job_ended;
  pid_t job = 0;
};

// The signal that an exit status from a shell, such as 143, stands for; or 0.
int SignalOfStatus(int status);

// What the supervisor tells the monitor of the job's end.
struct JobExit {
  // As a shell reports it.
  int status() const;
  // The signal that killed the job, or the job's child if a shell passed the status on. Or 0.
  int signal() const;

  // From waitpid().
  int wait_status = 0;
  // The last signal that asked the job to stop, such as SIGTERM, or 0; and when it came.
  int stop_signal = 0;
  Clock::time_point stop_time;
};

// Returns nullopt if the supervisor died first.
std::optional<JobExit> ReadJobExit(const Fd& job_ended);

// For the monitor, once its files are written. From then on the monitor's process ends shortly
// after the supervisor is told to stop or dies, even if the monitor is blocked on standard error.
void ExitSoonAfterStop(Fd job_ended);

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
