#include "server/peer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "grpc/grpc_security.h"
#include "lib/base/address.h"

namespace launchgate {

// gRPC makes one auth context for each connection.
std::shared_ptr<const void> ConnectionOf(grpc::CallbackServerContext& context) {
  return {grpc_call_auth_context(context.c_call()), grpc_auth_context_release};
}

std::string ClientOf(grpc::CallbackServerContext& context) {
  const std::string peer = absl::StrReplaceAll(context.peer(), {{"%5B", "["}, {"%5D", "]"}});
  if (!peer.starts_with("ipv"))
    return absl::StrCat("unix ", absl::Hex(ConnectionOf(context).get()));
  const std::optional<HostPort> remote = ParseHostPort(peer.substr(std::size("ipv4")));
  return remote.has_value() && !IsLoopback(remote->host) ? remote->host : peer;
}

}  // namespace launchgate
