#include "lib/base/pipe_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr int kWatchdogMilliseconds = 100;
// The most that Linux gives a user's pipe by default. A large pipe saves switches between
// processes.
constexpr int kPipeBytes = 1 << 20;
constexpr size_t kPipeChunkBytes = 256 << 10;

}  // namespace

absl::Status WaitUntilReadable(int fd, const Watchdog& watchdog) {
  for (pollfd watched{.fd = fd, .events = POLLIN};;) {
    ABSL_RETURN_IF_ERROR(watchdog());
    const int ready = poll(&watched, 1, kWatchdogMilliseconds);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return absl::ErrnoToStatus(errno, "cannot read");
  }
}

PipeReader::PipeReader(Fd pipe, Watchdog watchdog)
    : pipe_(std::move(pipe)), watchdog_(std::move(watchdog)), chunk_(kPipeChunkBytes, '\0') {
  fcntl(pipe_.get(), F_SETPIPE_SZ, kPipeBytes);
}

absl::StatusOr<std::string_view> PipeReader::Next() {
  ABSL_RETURN_IF_ERROR(WaitUntilReadable(pipe_.get(), watchdog_));
  const ssize_t got = TEMP_FAILURE_RETRY(read(pipe_.get(), chunk_.data(), chunk_.size()));
  if (got < 0) return absl::ErrnoToStatus(errno, "cannot read");
  return std::string_view(chunk_.data(), got);
}

absl::StatusOr<std::string> PipeReader::ReadAll(size_t most_bytes) {
  for (std::string all; all.size() <= most_bytes;) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, Next());
    if (bytes.empty()) return all;
    all += bytes;
  }
  return absl::ResourceExhaustedError("an answer has over " + HumanBytes(most_bytes));
}

}  // namespace launchgate
