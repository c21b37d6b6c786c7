#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "grpcpp/support/byte_buffer.h"

namespace launchgate {

// Each function takes a request as it was sent. gRPC is told to leave it compressed, since gRPC
// would unpack it on a thread that serves warm calls, into memory that nobody has charged.

bool IsCompressed(const grpc::ByteBuffer& request);

// The request's size once it is decompressed. Counting takes no memory, and stops soon after
// `most`.
uint64_t PlainSize(grpc::ByteBuffer& request, uint64_t most);

// `message` is on an arena. Returns false, with the parse cut short, if the arena grows past
// `most_arena_bytes`. Bytes that are no such message give INTERNAL, as they do from gRPC.
absl::StatusOr<bool> ParseWithin(grpc::ByteBuffer& request, uint64_t most_arena_bytes,
                                 google::protobuf::Message& message);

}  // namespace launchgate
