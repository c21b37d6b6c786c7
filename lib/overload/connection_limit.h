#pragma once

#include <cstdint>

#include "lib/base/time.h"

namespace launchgate {

// For each listener.
struct ConnectionLimit {
  uint64_t connections = 0;
  // A connection with no call is closed after so long, and so is one whose handshake has not ended.
  Seconds idle;
  Seconds handshake;
  // There are too few descriptors for the connections that were asked for.
  bool lowered = false;
};

// Keeps the connections of all listeners below `descriptors`, with room left for the workers, the
// metrics and the administrators. Where that lowers `wanted`, idle connections make way sooner.
ConnectionLimit LimitConnections(uint64_t wanted, uint64_t descriptors, uint64_t listeners,
                                 uint64_t workers);

// Of an administrators' socket.
inline constexpr uint64_t kAdministratorConnections = 16;

}  // namespace launchgate
