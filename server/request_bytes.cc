#include "server/request_bytes.h"

#include <optional>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "google/protobuf/io/gzip_stream.h"
#include "grpcpp/support/proto_buffer_reader.h"

namespace launchgate {
namespace {

using google::protobuf::io::ZeroCopyInputStream;

// A request's bytes, decompressed. The stream ends early if `arena` grows past its limit.
class PlainStream final : public ZeroCopyInputStream {
 public:
  explicit PlainStream(grpc::ByteBuffer& request, const google::protobuf::Arena* arena = nullptr,
                       uint64_t most_arena_bytes = 0)
      : sent_(&request), arena_(arena), most_arena_bytes_(most_arena_bytes) {
    // It reads both of gRPC's encodings, gzip and deflate.
    if (IsCompressed(request)) plain_ = &inflated_.emplace(&sent_);
  }

  bool over_limit() const {
    return arena_ != nullptr && arena_->SpaceAllocated() > most_arena_bytes_;
  }
  bool damaged() const { return inflated_.has_value() && inflated_->ZlibErrorMessage() != nullptr; }

  bool Next(const void** data, int* size) override {
    return !over_limit() && plain_->Next(data, size);
  }
  void BackUp(int count) override { plain_->BackUp(count); }
  bool Skip(int count) override { return plain_->Skip(count); }
  int64_t ByteCount() const override { return plain_->ByteCount(); }

 private:
  grpc::ProtoBufferReader sent_;
  std::optional<google::protobuf::io::GzipInputStream> inflated_;
  ZeroCopyInputStream* plain_ = &sent_;
  const google::protobuf::Arena* const arena_;
  const uint64_t most_arena_bytes_;
};

}  // namespace

bool IsCompressed(const grpc::ByteBuffer& request) {
  // Only gRPC's C struct has the flag. A ByteBuffer is a pointer to that and nothing else, as its
  // own constructor asserts.
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer>);
  const grpc_byte_buffer* buffer = *reinterpret_cast<const grpc_byte_buffer* const*>(&request);
  return buffer != nullptr && buffer->data.raw.compression != GRPC_COMPRESS_NONE;
}

uint64_t PlainSize(grpc::ByteBuffer& request, uint64_t most) {
  if (!IsCompressed(request)) return request.Length();
  PlainStream stream(request);
  uint64_t total = 0;
  const void* data = nullptr;
  for (int size = 0; total <= most && stream.Next(&data, &size);) total += size;
  return total;
}

absl::StatusOr<bool> ParseWithin(grpc::ByteBuffer& request, uint64_t most_arena_bytes,
                                 google::protobuf::Message& message) {
  if (request.Valid()) {
    PlainStream stream(request, message.GetArena(), most_arena_bytes);
    const bool parsed = message.ParseFromZeroCopyStream(&stream);
    if (stream.over_limit()) return false;
    if (parsed && !stream.damaged()) return true;
  }
  return absl::InternalError(absl::StrCat("the request is no ", message.GetDescriptor()->name()));
}

}  // namespace launchgate
