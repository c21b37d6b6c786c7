#pragma once

#include <sys/types.h>

#include <set>
#include <string>

namespace launchgate {

// Looks for a job's processes that use the driver without the tracer, as after `env -i`. One that
// comes and goes between two looks is missed.
class UntracedSearch {
 public:
  explicit UntracedSearch(pid_t job) : job_(job) {}

  // Marks a process as traced, so that Look() does not read its memory map.
  void MarkTraced(pid_t pid) { traced_.insert(pid); }
  void Forget(pid_t pid) { traced_.erase(pid); }

  void Look() { Look(job_); }

  // The names of the first few untraced programs that were found.
  const std::set<std::string>& programs() const { return programs_; }

 private:
  void Look(pid_t pid);

  const pid_t job_;
  std::set<pid_t> traced_;
  std::set<std::string> programs_;
};

}  // namespace launchgate
