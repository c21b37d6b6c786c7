#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "launchgate/worker/v1/worker.pb.h"
#include "lib/base/file.h"
#include "lib/base/time.h"
#include "lib/worker/process_group.h"

namespace launchgate {

struct WorkerBounds {
  Seconds timeout;
  // The flag that sets the timeout, for the message.
  std::string_view timeout_flag;
  uint64_t max_resident_bytes = 0;
  // Ends the call early when it turns true. May be empty.
  std::function<bool()> cancelled;
};

// The error in a reply; OK if it has none.
absl::Status ErrorOf(const worker::v1::Reply& reply);

// A launchgate-worker child and all that it starts. For one thread at a time.
class WorkerProcess {
 public:
  // `role` is "compiler" or "device". With a UUID, the child sees only that GPU. Fails while an
  // earlier worker is stuck on it, and as overloaded where this process or the node is short of
  // descriptors, processes or memory.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(const std::string& program,
                                                              const std::string& role,
                                                              const std::string& uuid);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { Kill(); }

  // A reply of `cannot_judge` is no error. The worker's own faults are errors. A worker that
  // crashes (ABORTED), overruns (DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED) or is cancelled (CANCELLED)
  // is dead afterwards.
  absl::StatusOr<worker::v1::Reply> Call(const worker::v1::Request& request,
                                         std::string_view module, const WorkerBounds& bounds);

  // Whether the child still runs. Ask only between calls.
  bool alive() const;

 private:
  WorkerProcess(ProcessGroup group, Fd socket)
      : group_(std::move(group)), socket_(std::move(socket)) {}

  // Kills the process group, and returns its leader's wait status.
  int Kill();

  // The leader is 0 once the group was killed.
  ProcessGroup group_;
  Fd socket_;
};

}  // namespace launchgate
