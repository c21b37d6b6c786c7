#pragma once

#include <memory>
#include <vector>

#include "lib/admission/admission.h"
#include "server/flags.h"
#include "server/rpc_stats.h"
#include "server/socket_lock.h"

namespace launchgate {

// The gRPC listeners, with health and reflection.
class RpcServer {
 public:
  // `sockets` has a lock for each Unix socket among the options' listeners.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      const ServerOptions& options, const std::vector<std::unique_ptr<SocketLock>>& sockets,
      Admission& admission, RpcStats& stats);
  // Takes no new request, and gives those in flight the options' time to finish.
  virtual ~RpcServer() = default;
};

}  // namespace launchgate
