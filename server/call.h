#pragma once

#include <cstdint>
#include <string>

#include "grpcpp/generic/callback_generic_service.h"
#include "lib/overload/overload_manager.h"
#include "lib/overload/request_threads.h"
#include "server/method.h"
#include "server/rpc_stats.h"

namespace launchgate {

// What the calls of one server share. The first two outlive the server.
struct CallServices {
  OverloadManager& overload;
  RpcStats& stats;
  RequestThreads& threads;
  // Decompressed.
  uint64_t max_request_bytes = 0;
};

// Serves one unary call as a stream, which is the same on the wire and is read only when told to.
// A small, warm request is answered on gRPC's own thread. Any other gets a thread of its own, and
// is charged to the memory budget until its answer has been sent.
grpc::ServerGenericBidiReactor* StartCall(const CallServices& services, const Method& method,
                                          grpc::CallbackServerContext& context,
                                          std::string authenticated_tenant);

}  // namespace launchgate
