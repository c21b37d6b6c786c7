#include "lib/overload/request_threads.h"

#include <thread>

#include "absl/strings/str_cat.h"
#include "lib/api/errors.h"
#include "lib/base/status.h"

namespace launchgate {

RequestThreads::~RequestThreads() {
  const MutexLock lock(mutex_);
  while (threads_ != 0) thread_ended_.wait(mutex_);
}

absl::Status RequestThreads::Start(const std::string& client, std::function<absl::Status()> work,
                                   std::function<void(const absl::Status&)> finish) {
  {
    const MutexLock lock(mutex_);
    ABSL_RETURN_IF_ERROR(quota_.Acquire(client, 0));
    ++threads_;
  }
  // With no lock held, since a slow start would hold up each of gRPC's threads in turn.
  try {
    std::thread([this, client, work = std::move(work), finish = std::move(finish)]() mutable {
      const absl::Status status = std::exchange(work, nullptr)();
      // The quota is released first, so that the client's next request finds room.
      {
        const MutexLock held(mutex_);
        quota_.Release(client, 0);
      }
      std::exchange(finish, nullptr)(status);
      const MutexLock held(mutex_);
      --threads_;
      thread_ended_.notify_all();
    }).detach();
  } catch (const std::system_error& error) {
    const MutexLock lock(mutex_);
    quota_.Release(client, 0);
    --threads_;
    thread_ended_.notify_all();
    return OverloadedError(absl::StrCat("cannot start a thread: ", error.what()));
  }
  return absl::OkStatus();
}

}  // namespace launchgate
