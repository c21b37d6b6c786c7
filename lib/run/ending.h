// Decides how a job ended, and which failed calls are the likely cause. docs/run.md has the rule.
#pragma once

#include <deque>
#include <optional>

#include "launchgate/v1/run.pb.h"
#include "lib/run/ledger.h"
#include "lib/run/supervisor.h"

namespace launchgate {

// A time that a tracer read from CLOCK_MONOTONIC.
inline Clock::time_point TimeOf(uint64_t nanoseconds) {
  return Clock::time_point(std::chrono::nanoseconds(nanoseconds));
}

// What a process's end says of the job's.
struct ProcessEnd {
  // Keeps `call` as the `failure` if it is the likelier cause of the process's end.
  void NoteFailure(Call call);
  // For a process that has got its memory at another try.
  void ForgetLackOfMemory();

  // The record's moment counts all of the process's launches.
  std::optional<Call> failure;
  // The launches that the driver took.
  uint64_t launches = 0;
  // Known only if the process called exit().
  std::optional<int> exit_status;
  Clock::time_point time;
  // The process's Message::connection, and the highest of any process when this one ended.
  uint64_t connection = 0;
  uint64_t newest_connection_at_end = 0;
};

class EndingJudge {
 public:
  void Add(ProcessEnd end);

  // Sets the report's `ending` and `signal`, and marks the likely causes as fatal in `ledger`.
  void Judge(const JobExit& exit, Ledger* ledger, v1::RunReport* report) const;

 private:
  bool JobWentOnAfter(const ProcessEnd& end) const;

  // The processes with a failure that ended last. Helpers make room first.
  std::deque<ProcessEnd> failed_;
  // Of the processes that launched anything: when the last one ended, and the connection of the
  // youngest that did not exit with 0.
  Clock::time_point last_launcher_end_;
  uint64_t newest_failed_launcher_ = 0;
};

}  // namespace launchgate
