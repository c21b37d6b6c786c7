// Who is at the other end of a call.
#pragma once

#include <memory>
#include <string>

#include "grpcpp/server_context.h"

namespace launchgate {

// The same for all calls on one connection, and for no others while it is held.
std::shared_ptr<const void> ConnectionOf(grpc::CallbackServerContext& context);

// Whose share of the queues a call takes. A remote host counts as one client. On this node, where
// all peers look alike, each connection does.
std::string ClientOf(grpc::CallbackServerContext& context);

}  // namespace launchgate
