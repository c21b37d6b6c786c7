#include "server/transport/upload_gate.h"

#include <algorithm>
#include <utility>

#include "lib/base/status.h"

namespace launchgate {
namespace {

constexpr size_t kFrameHeaderBytes = 9;
// A gRPC message opens with a byte that says whether it is compressed, and four of its length.
constexpr size_t kMessagePrefixBytes = 5;
// Frame types.
constexpr uint8_t kData = 0;
constexpr uint8_t kHeaders = 1;
constexpr uint8_t kResetStream = 3;
constexpr uint8_t kGoAway = 7;
constexpr uint8_t kWindowUpdate = 8;
// Frame flags.
constexpr uint8_t kEndStream = 1;
constexpr uint8_t kPadded = 8;
// Stream numbers and window sizes leave their top bit out.
constexpr uint32_t k31Bits = INT32_MAX;
// gRPC opens a stream's window by at most 1 MiB, which an earlier message may have left unused.
constexpr uint64_t kMostBytesWhileWaiting = 2 << 20;

uint32_t BigEndian(std::string_view bytes) {
  uint32_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

void AppendBigEndian(uint32_t value, std::string& to) {
  for (const int shift : {24, 16, 8, 0}) to += static_cast<char>(value >> shift);
}

// Removes up to `count` bytes from the front of `bytes`, and returns them.
std::string_view Take(std::string_view& bytes, size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace

bool BeginsWithGoAway(std::string_view frames) {
  return frames.size() >= kFrameHeaderBytes && frames[3] == kGoAway;
}

UploadGate::Frame UploadGate::ParseHeader(std::string_view header) {
  return {BigEndian(header.substr(0, 3)), static_cast<uint8_t>(header[3]),
          static_cast<uint8_t>(header[4]), BigEndian(header.substr(5, 4)) & k31Bits};
}

absl::Status UploadGate::Receive(std::string_view bytes) {
  while (!bytes.empty()) {
    if (frame_.length != 0) {
      ABSL_RETURN_IF_ERROR(ReceivePayload(Take(bytes, frame_.length)));
      continue;
    }
    header_ += Take(bytes, kFrameHeaderBytes - header_.size());
    if (header_.size() < kFrameHeaderBytes) break;
    frame_ = ParseHeader(std::exchange(header_, {}));
    padding_ = 0;
    if (frame_.type == kResetStream) streams_.erase(frame_.stream);
    if (frame_.type == kHeaders && frame_.stream > last_stream_) {
      last_stream_ = frame_.stream;
      streams_.try_emplace(frame_.stream);
    }
  }
  return absl::OkStatus();
}

absl::Status UploadGate::ReceivePayload(std::string_view bytes) {
  if (frame_.type == kData && (frame_.flags & kPadded) != 0) {
    frame_.flags &= ~kPadded;
    padding_ = BigEndian(Take(bytes, 1));
    --frame_.length;
  }
  const std::string_view data = bytes.substr(0, frame_.length - std::min(padding_, frame_.length));
  frame_.length -= bytes.size();
  const auto found = frame_.type == kData ? streams_.find(frame_.stream) : streams_.end();
  if (found == streams_.end()) return absl::OkStatus();
  Stream& stream = found->second;
  ABSL_RETURN_IF_ERROR(ReceiveMessageBytes(stream, data));
  const bool ended = frame_.length == 0 && (frame_.flags & kEndStream) != 0;
  if (ended && stream.ticket == nullptr) streams_.erase(found);
  return absl::OkStatus();
}

absl::Status UploadGate::ReceiveMessageBytes(Stream& stream, std::string_view bytes) {
  while (!bytes.empty()) {
    if (stream.bytes_to_come == 0) {
      stream.prefix += Take(bytes, kMessagePrefixBytes - stream.prefix.size());
      if (stream.prefix.size() == kMessagePrefixBytes) BeginMessage(stream);
      continue;
    }
    const size_t count = Take(bytes, stream.bytes_to_come).size();
    stream.bytes_to_come -= count;
    if (stream.ticket == nullptr) continue;
    (stream.waits() ? stream.received_while_waiting : progress_) += count;
    if (stream.received_while_waiting > kMostBytesWhileWaiting) {
      return absl::ResourceExhaustedError("the client does not keep to flow control");
    }
    if (stream.bytes_to_come != 0) continue;
    progress_ += kFullProgress;
    if (!stream.ticket->lasts_until_answer()) stream.ticket.reset();
  }
  return absl::OkStatus();
}

void UploadGate::BeginMessage(Stream& stream) {
  const std::string prefix = std::exchange(stream.prefix, {});
  stream.bytes_to_come = BigEndian(std::string_view(prefix).substr(1));
  if (stream.bytes_to_come <= kInitialWindowBytes - kMessagePrefixBytes) return;
  const bool compressed = prefix[0] != 0;
  stream.received_while_waiting = 0;
  stream.ticket = budget_.Request(sender_, compressed ? max_request_bytes_ : stream.bytes_to_come);
}

std::string UploadGate::Filter(std::string_view frames) {
  std::string passed;
  while (frames.size() >= kFrameHeaderBytes) {
    const Frame frame = ParseHeader(frames);
    const std::string_view whole = Take(frames, kFrameHeaderBytes + frame.length);
    const auto found = streams_.find(frame.stream);
    if (found != streams_.end()) {
      if (frame.type == kWindowUpdate && found->second.waits()) {
        found->second.window_kept_back += BigEndian(whole.substr(kFrameHeaderBytes)) & k31Bits;
        continue;
      }
      // The answer has begun. A client that is slow to read it must not keep others waiting.
      if (frame.type == kData && found->second.bytes_to_come == 0) found->second.ticket.reset();
      const bool trailers = frame.type == kHeaders && (frame.flags & kEndStream) != 0;
      if (trailers || frame.type == kResetStream) streams_.erase(found);
    }
    passed += whole;
  }
  return passed;
}

std::string UploadGate::TakeGranted() {
  std::string frames;
  for (auto& [id, stream] : streams_) {
    if (stream.window_kept_back == 0 || stream.waits()) continue;
    frames += {0, 0, sizeof(uint32_t), kWindowUpdate, 0};
    AppendBigEndian(id, frames);
    AppendBigEndian(std::exchange(stream.window_kept_back, 0), frames);
  }
  return frames;
}

bool UploadGate::awaits_bytes() const {
  return std::ranges::any_of(streams_, [](const auto& entry) {
    const Stream& stream = entry.second;
    return stream.ticket != nullptr && stream.ticket->granted() && stream.bytes_to_come != 0;
  });
}

}  // namespace launchgate
