#pragma once

#include "launchgate/v1/run.pb.h"
#include "lib/admission/job_owner.h"
#include "lib/admission/stats.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {

// Counts the calls that `launchgate run` reports, and logs so many of them a minute. Thread-safe.
class CallLog {
 public:
  explicit CallLog(Stats& stats) : stats_(stats) {}

  void Add(const v1::TracedCall& call, const JobOwner& owner);

 private:
  bool HasRoomForLine();

  Stats& stats_;
  Mutex mutex_;
  Clock::time_point minute_end_ ABSL_GUARDED_BY(mutex_);
  uint64_t lines_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace launchgate
