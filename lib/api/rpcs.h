// The rows of rpcs.inc, as data.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace launchgate {

// A request or an answer of up to this size is small: the daemon reads or makes it at once.
inline constexpr uint64_t kSmallMessageBytes = 128 << 10;
// The metadata in which a caller declares the size of a larger request.
inline constexpr std::string_view kRequestBytesKey = "launchgate-request-bytes";

// kAnyone includes a client that runs the core in its own process, on profiles.
enum class Audience : uint8_t { kAnyone, kDaemonClients, kAdministrators };

struct Rpc {
  // Indices into kRpcs.
  enum Id : uint8_t {
#define RPC(name, audience) k##name,
#include "lib/api/rpcs.inc"
  };

  std::string_view name;
  Audience audience;
};

inline constexpr std::array kRpcs = {
#define RPC(name, audience) Rpc{#name, Audience::audience},
#include "lib/api/rpcs.inc"
};

}  // namespace launchgate
