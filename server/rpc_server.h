#pragma once

#include <memory>
#include <vector>

#include "lib/admission/admission.h"
#include "lib/overload/overload_manager.h"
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
      Admission& admission, OverloadManager& overload, RpcStats& stats);
  // Takes no new request, and gives those in flight the options' time to finish.
  virtual ~RpcServer() = default;

  // Reloads the TLS files, and frees the answers of stopped clients. Call it about once a second.
  virtual void Maintain() = 0;
};

}  // namespace launchgate
