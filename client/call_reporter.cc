#include "client/call_reporter.h"

namespace launchgate {

CallReporter::CallReporter(absl::StatusOr<Client> client)
    : client_(std::move(client)), status_(client_.status()), thread_([this] { Send(); }) {}

void CallReporter::Add(const v1::TracedCall& call) {
  const MutexLock lock(mutex_);
  *waiting_.add_calls() = call;
  changed_.notify_one();
}

void CallReporter::Send() {
  for (;;) {
    v1::ReportCallsRequest request;
    {
      const MutexLock lock(mutex_);
      while (waiting_.calls().empty() && !finishing_) changed_.wait(mutex_);
      // The job's end does not wait for a daemon that has failed before.
      if (waiting_.calls().empty() || (finishing_ && !status_.ok())) return;
      request.Swap(&waiting_);
    }
    if (client_.ok()) status_.Update(client_->ReportCalls(request));
  }
}

absl::Status CallReporter::Finish() {
  {
    const MutexLock lock(mutex_);
    finishing_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  return status_;
}

}  // namespace launchgate
