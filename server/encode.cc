#include "server/encode.h"

#include <tuple>
#include <vector>

namespace launchgate {

grpc::ByteBuffer Encode(const google::protobuf::MessageLite& message) {
  grpc::Slice slice(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

grpc::ByteBuffer Encode(EncodedMessage message) {
  std::vector<grpc::Slice> slices;
  for (std::string& piece : message.TakePieces()) {
    auto* owned = new std::string(std::move(piece));
    slices.emplace_back(
        owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
        owned);
  }
  return {slices.data(), slices.size()};
}

}  // namespace launchgate
