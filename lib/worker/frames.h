// A frame on a worker's socket is its length in 8 bytes, then that many bytes.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace launchgate {

// The descriptor on which a worker finds its socket.
inline constexpr int kWorkerSocket = 3;

// Called every few milliseconds of waiting. An error ends the wait.
using Watchdog = absl::FunctionRef<absl::Status()>;

// Both give ABORTED when the other end has gone.
absl::Status SendFrame(int socket, std::string_view bytes, Watchdog watchdog);
absl::StatusOr<std::string> ReceiveFrame(int socket, uint64_t max_bytes, Watchdog watchdog);

// Whether there is something to read, or the other end has gone, within a time; -1 for ever.
bool IsReadable(int socket, int timeout_ms);

}  // namespace launchgate
