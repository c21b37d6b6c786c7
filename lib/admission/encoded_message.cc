#include "lib/admission/encoded_message.h"

#include <algorithm>
#include <utility>

#include "google/protobuf/io/coded_stream.h"

namespace launchgate {
namespace {

using google::protobuf::io::CodedOutputStream;

// Pieces double up to this, which is below the size at which malloc maps fresh pages.
constexpr size_t kLargestPieceBytes = 64 << 10;
constexpr size_t kLongestTagAndLength = 10;
constexpr uint32_t kLengthDelimited = 2;

}  // namespace

size_t EncodedMessage::Add(int field_number, const google::protobuf::MessageLite& message,
                           std::string_view more_fields) {
  const size_t bytes = message.ByteSizeLong() + more_fields.size();
  const size_t most = kLongestTagAndLength + bytes;
  if (pieces_.empty() || used_ + most > pieces_.back().size()) {
    const size_t last = pieces_.empty() ? 0 : pieces_.back().size();
    if (!pieces_.empty()) pieces_.back().resize(used_);
    pieces_.emplace_back(std::max(most, std::min(2 * last, kLargestPieceBytes)), '\0');
    used_ = 0;
  }
  auto* const start = reinterpret_cast<uint8_t*>(pieces_.back().data());
  uint8_t* at =
      CodedOutputStream::WriteTagToArray(field_number << 3 | kLengthDelimited, start + used_);
  at = CodedOutputStream::WriteVarint32ToArray(bytes, at);
  at = message.SerializeWithCachedSizesToArray(at);
  used_ = std::ranges::copy(more_fields, reinterpret_cast<char*>(at)).out - pieces_.back().data();
  return most;
}

void EncodedMessage::Append(EncodedMessage more) {
  pieces_ = TakePieces();
  std::ranges::move(more.TakePieces(), std::back_inserter(pieces_));
  used_ = pieces_.empty() ? 0 : pieces_.back().size();
}

std::vector<std::string> EncodedMessage::TakePieces() {
  if (!pieces_.empty()) pieces_.back().resize(used_);
  used_ = 0;
  return std::exchange(pieces_, {});
}

bool EncodedMessage::ParseInto(google::protobuf::MessageLite* message) {
  // Each piece holds whole fields.
  return std::ranges::all_of(
      TakePieces(), [&](const std::string& piece) { return message->MergeFromString(piece); });
}

}  // namespace launchgate
