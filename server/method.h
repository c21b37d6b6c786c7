#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "google/protobuf/message.h"
#include "grpcpp/support/byte_buffer.h"
#include "lib/admission/caller.h"
#include "lib/api/rpcs.h"

namespace launchgate {

// One unary RPC.
struct Method {
  // Absent for the RPCs that have no metrics: Ping and the health check.
  std::optional<Rpc::Id> id;
  // An empty request, for its type.
  const google::protobuf::Message* prototype = nullptr;
  // Writes the encoded response. The request is on an arena, which this may use too.
  std::function<absl::Status(const google::protobuf::Message&, const Caller&, grpc::ByteBuffer*)>
      answer;
};

}  // namespace launchgate
