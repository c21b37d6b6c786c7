#pragma once

#include <span>
#include <string>

#include "lib/base/time.h"

namespace launchgate {

// Shuts down each connection that this process accepted on one of these Unix sockets, and whose
// client reads nothing for `patience`. Returns how many there were.
//
// gRPC keeps a cancelled answer in memory for as long as its socket is full, as when the client's
// process is stopped, and has no way to close one connection. On TCP it has the kernel do that.
int CloseBlockedConnections(std::span<const std::string> socket_paths, Seconds patience);

}  // namespace launchgate
