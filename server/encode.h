// Responses, as gRPC sends them.
#pragma once

#include "google/protobuf/message_lite.h"
#include "grpcpp/support/byte_buffer.h"
#include "lib/admission/encoded_message.h"

namespace launchgate {

grpc::ByteBuffer Encode(const google::protobuf::MessageLite& message);
// Takes the pieces with no copy.
grpc::ByteBuffer Encode(EncodedMessage message);

}  // namespace launchgate
