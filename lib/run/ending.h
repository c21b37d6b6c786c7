// Decides how a job ended, and which failed calls are the likely cause. docs/run.md has the rule.
#pragma once

#include <deque>
#include <optional>

#include "launchgate/v1/run.pb.h"
#include "lib/run/ledger.h"
#include "lib/run/supervisor.h"

namespace launchgate {

// What a process's end says of the job's.
struct ProcessEnd {
  // The process's fault, or else its last failed call. The record's moment counts all its launches.
  std::optional<Call> failure;
  // The launches that the driver took.
  uint64_t launches = 0;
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

  // The processes with a failure that ended last.
  std::deque<ProcessEnd> failed_;
  // The connection of the youngest process that launched anything, or 0.
  uint64_t newest_launcher_ = 0;
};

}  // namespace launchgate
