#include "lib/overload/connection_limit.h"

#include <algorithm>

namespace launchgate {
namespace {

// For the GPUs' workers, the metrics' connections, gRPC's own and the files that are read.
constexpr uint64_t kOtherDescriptors = 128;
// A worker's socket has two ends until the worker has started, and its memory is read from a file.
constexpr uint64_t kDescriptorsPerWorker = 3;
// Idle clients can well take up fewer than these.
constexpr uint64_t kScarceConnections = 2048;
constexpr uint64_t kFewestConnections = 8;

}  // namespace

ConnectionLimit LimitConnections(uint64_t wanted, uint64_t descriptors, uint64_t listeners,
                                 uint64_t workers) {
  const uint64_t kept =
      kOtherDescriptors + workers * kDescriptorsPerWorker + listeners * kAdministratorConnections;
  const uint64_t room = (descriptors - std::min(descriptors, kept)) / listeners;
  // gRPC closes a connection after one to two idle periods. Its clients do so themselves after the
  // first of these, and the client libraries keep trying for 2 s to connect.
  if (room >= wanted) return {wanted, std::chrono::minutes(30), Seconds(20)};
  if (room >= kScarceConnections) return {room, std::chrono::minutes(1), Seconds(20), true};
  return {std::min(std::max(room, kFewestConnections), wanted), Seconds(0.5), Seconds(2), true};
}

}  // namespace launchgate
