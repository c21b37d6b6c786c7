#include "server/log.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/match.h"
#include "grpc/grpc.h"
#include "lib/base/file.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {
namespace {

constexpr int kLibraryLinesInMinute = 20;

class StandardError final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    // Any caller can make gRPC or Protobuf write a line.
    const bool from_library = absl::StrContains(entry.source_filename(), "src/core/") ||
                              absl::StrContains(entry.source_filename(), "google/protobuf/");
    if (from_library && !traced_ && !HasRoomForLibraryLine()) return;
    WriteAll(STDERR_FILENO, entry.text_message_with_prefix_and_newline()).IgnoreError();
  }

 private:
  bool HasRoomForLibraryLine() {
    const MutexLock lock(mutex_);
    if (Clock::now() >= minute_end_) {
      minute_end_ = After(Seconds(60));
      lines_ = 0;
    }
    return ++lines_ <= kLibraryLinesInMinute;
  }

  const bool traced_ = std::getenv("GRPC_TRACE") != nullptr;
  Mutex mutex_;
  Clock::time_point minute_end_ ABSL_GUARDED_BY(mutex_);
  int64_t lines_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

void StartLog() {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  static auto* const kSink = new StandardError;
  absl::AddLogSink(kSink);
  // gRPC applies GRPC_VERBOSITY to the whole process, once, as it starts.
  grpc_init();
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kInfo);
}

}  // namespace launchgate
