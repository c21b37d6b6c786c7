#pragma once

#include <functional>
#include <string>

#include "lib/base/file.h"

namespace launchgate {

// Gives an error once a wait is to end, as for a deadline. It is called ten times a second.
using Watchdog = std::function<absl::Status()>;

// Returns once `fd` has bytes or has ended.
absl::Status WaitUntilReadable(int fd, const Watchdog& watchdog);

class PipeReader {
 public:
  PipeReader(Fd pipe, Watchdog watchdog);

  // The next bytes, which are valid until the next call, and none at the end.
  absl::StatusOr<std::string_view> Next();
  absl::StatusOr<std::string> ReadAll(size_t most_bytes);

 private:
  Fd pipe_;
  Watchdog watchdog_;
  std::string chunk_;
};

}  // namespace launchgate
