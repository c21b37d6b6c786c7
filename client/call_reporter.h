#pragma once

#include <thread>

#include "launchgate/client.h"
#include "lib/base/mutex.h"

namespace launchgate {

// Sends a job's failed calls to a daemon from a thread of its own, so that a daemon which is slow
// or down delays no explanation.
class CallReporter {
 public:
  explicit CallReporter(absl::StatusOr<Client> client);
  ~CallReporter() { Finish().IgnoreError(); }

  void Add(const v1::TracedCall& call);

  // Sends what is left. Returns the first error, if any call did not arrive.
  absl::Status Finish();

 private:
  void Send();

  const absl::StatusOr<Client> client_;
  // The thread's, until it has ended.
  absl::Status status_;
  Mutex mutex_;
  CondVar changed_;
  v1::ReportCallsRequest waiting_ ABSL_GUARDED_BY(mutex_);
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace launchgate
