#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/admission/admission.h"
#include "server/flags.h"
#include "server/rpc_stats.h"
#include "server/socket_claim.h"

namespace launchgate {

// The gRPC listeners, with health and reflection.
class RpcServer {
 public:
  // The claims are those of the Unix sockets among the options' listeners.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      const ServerOptions& options, const std::vector<std::unique_ptr<SocketClaim>>& claims,
      Admission& admission, RpcStats& stats);
  // Takes no new request, and gives those in flight the options' time to finish.
  virtual ~RpcServer() = default;
};

}  // namespace launchgate
