#include "lib/worker/process_group.h"

#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "absl/base/no_destructor.h"
#include "absl/functional/function_ref.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {
namespace {

constexpr Seconds kTimeToEnd{5};

// Reaps the whole group, since a daemon that is a container's first process inherits its workers'
// children. Returns whether none is left.
bool Reap(pid_t leader, int* leader_status) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-leader, &status, WNOHANG)) > 0) {
    if (ended == leader) *leader_status = status;
  }
  return ended < 0;
}

struct StuckList {
  static StuckList& Get() {
    static absl::NoDestructor<StuckList> list;
    return *list;
  }

  Mutex mutex;
  std::vector<ProcessGroup> groups ABSL_GUARDED_BY(mutex);
};

std::string Describe(const ProcessGroup& group) {
  return absl::StrCat("the ", group.role, " worker with process id ", group.leader,
                      group.uuid.empty() ? "" : " on ", group.uuid,
                      " was killed and has not ended");
}

absl::Status CheckNoneStuck(absl::FunctionRef<bool(const ProcessGroup&)> counts,
                            std::string_view consequence) {
  std::vector<std::string> found;
  for (const ProcessGroup& group : StuckGroups()) {
    if (counts(group)) found.push_back(Describe(group));
  }
  if (found.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(absl::StrJoin(found, "; "), ", so ", consequence,
                   ". Look for an Xid in `dmesg`; the node may need a reboot"));
}

}  // namespace

int KillGroup(const ProcessGroup& group) {
  kill(-group.leader, SIGKILL);
  const Clock::time_point deadline = After(kTimeToEnd);
  int status = 0;
  for (Seconds pause(1e-4); Clock::now() < deadline; pause = std::min(pause * 2, Seconds(0.01))) {
    if (Reap(group.leader, &status)) return status;
    std::this_thread::sleep_for(pause);
  }
  LOG(ERROR) << Describe(group);
  StuckList& stuck = StuckList::Get();
  const MutexLock lock(stuck.mutex);
  stuck.groups.push_back(group);
  return status;
}

std::vector<ProcessGroup> StuckGroups() {
  StuckList& stuck = StuckList::Get();
  const MutexLock lock(stuck.mutex);
  int ignored = 0;
  std::erase_if(stuck.groups,
                [&](const ProcessGroup& each) { return Reap(each.leader, &ignored); });
  return stuck.groups;
}

absl::Status CheckNoneStuckFor(const ProcessGroup& wanted) {
  return CheckNoneStuck(
      [&](const ProcessGroup& stuck) {
        return stuck.has_driver() == wanted.has_driver() &&
               (stuck.uuid.empty() || stuck.uuid == wanted.uuid);
      },
      "no other is started");
}

absl::Status CheckNoneStuckInDriver() {
  return CheckNoneStuck(&ProcessGroup::has_driver, "the driver is still open");
}

}  // namespace launchgate
