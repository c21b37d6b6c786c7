// As targets.h, for what the daemon does with a request's bytes before any handler sees them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "google/protobuf/io/gzip_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "grpc/byte_buffer.h"
#include "launchgate/v1/requests.pb.h"
#include "server/request_bytes.h"

namespace launchgate::fuzz {

inline std::string Gzipped(std::string_view plain) {
  std::string packed;
  google::protobuf::io::StringOutputStream output(&packed);
  google::protobuf::io::GzipOutputStream gzip(&output);
  google::protobuf::io::CodedOutputStream(&gzip).WriteRaw(plain.data(),
                                                          static_cast<int>(plain.size()));
  return gzip.Close() ? packed : "";
}

// A request as gRPC hands it over, in two pieces.
inline grpc::ByteBuffer Received(std::string_view bytes, grpc_compression_algorithm compression) {
  const auto slice = [](std::string_view piece) {
    return grpc_slice_from_copied_buffer(piece.data(), piece.size());
  };
  const size_t half = bytes.size() / 2;
  std::array<grpc_slice, 2> pieces = {slice(bytes.substr(0, half)), slice(bytes.substr(half))};
  grpc::ByteBuffer buffer;
  *reinterpret_cast<grpc_byte_buffer**>(&buffer) =
      grpc_raw_compressed_byte_buffer_create(pieces.data(), pieces.size(), compression);
  for (const grpc_slice& piece : pieces) grpc_slice_unref(piece);
  return buffer;
}

// The input is taken as compressed bytes, and as a message, which must parse as protobuf parses it
// whether or not it was sent compressed.
inline bool compressed(std::string_view input) {
  constexpr uint64_t kMost = 64 << 20;
  google::protobuf::Arena arena;
  auto* parsed = google::protobuf::Arena::Create<v1::AdmitBatchRequest>(&arena);
  if (grpc::ByteBuffer raw = Received(input, GRPC_COMPRESS_GZIP); PlainSize(raw, kMost) <= kMost) {
    ParseWithin(raw, kMost, *parsed).IgnoreError();
  }
  v1::AdmitBatchRequest expected;
  const bool is_message = expected.ParseFromString(input);
  for (grpc::ByteBuffer sent :
       {Received(input, GRPC_COMPRESS_NONE), Received(Gzipped(input), GRPC_COMPRESS_GZIP)}) {
    if (PlainSize(sent, kMost) != input.size()) return false;
    if (ParseWithin(sent, UINT64_MAX, *parsed).ok() != is_message) return false;
    if (is_message && parsed->SerializeAsString() != expected.SerializeAsString()) return false;
  }
  return true;
}

}  // namespace launchgate::fuzz
