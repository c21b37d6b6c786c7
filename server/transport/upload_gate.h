#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "server/transport/upload_budget.h"

namespace launchgate {

// What a client may send on a stream before the server lets it go on.
inline constexpr uint32_t kInitialWindowBytes = 128 << 10;

// Whether the server's frames open with its farewell.
bool BeginsWithGoAway(std::string_view frames);

// Holds back one HTTP/2 connection's large requests until the budget has room for them.
//
// gRPC buffers a request whole before any handler sees it, and has no hook that gives its size. So
// this reads the size from the five bytes that open each gRPC message, and keeps back the server's
// WINDOW_UPDATE frames for that stream. The client then waits, as flow control has it do, and its
// other streams go on. Frames are as in RFC 9113. Not thread-safe.
class UploadGate {
 public:
  // A compressed message is charged `max_request_bytes`, to which it may expand.
  UploadGate(UploadBudget& budget, UploadBudget::Sender sender, uint64_t max_request_bytes)
      : budget_(budget), sender_(std::move(sender)), max_request_bytes_(max_request_bytes) {}

  // Takes note of the client's next bytes. Fails where it sends more than it was let.
  absl::Status Receive(std::string_view bytes);

  // While this is false, the server's frames need not go through Filter.
  bool has_streams() const { return !streams_.empty(); }
  // The server's next frames, less those that are kept back. gRPC writes whole frames.
  std::string Filter(std::string_view frames);
  // The frames that were kept back for requests that have been granted since.
  std::string TakeGranted();

  // Whether a request has its share of the budget and has not arrived whole.
  bool awaits_bytes() const;
  // Grows with each byte of such a request, and by kFullProgress with each that arrives whole.
  uint64_t progress() const { return progress_; }
  static constexpr uint64_t kFullProgress = 1 << 20;

  // Gives back every ticket.
  void Close() { streams_.clear(); }

 private:
  struct Frame {
    // Of the payload: what is still to come.
    uint32_t length = 0;
    uint8_t type = 0;
    uint8_t flags = 0;
    uint32_t stream = 0;
  };

  // A stream on which the client may still send, or whose large request is not yet answered.
  struct Stream {
    bool waits() const { return ticket != nullptr && !ticket->granted(); }

    // Of the next message, while it is incomplete.
    std::string prefix;
    uint32_t bytes_to_come = 0;
    uint64_t received_while_waiting = 0;
    uint32_t window_kept_back = 0;
    std::unique_ptr<UploadBudget::Ticket> ticket;
  };

  static Frame ParseHeader(std::string_view header);
  absl::Status ReceivePayload(std::string_view bytes);
  absl::Status ReceiveMessageBytes(Stream& stream, std::string_view bytes);
  void BeginMessage(Stream& stream);

  UploadBudget& budget_;
  const UploadBudget::Sender sender_;
  const uint64_t max_request_bytes_;
  absl::flat_hash_map<uint32_t, Stream> streams_;
  uint32_t last_stream_ = 0;
  uint64_t progress_ = 0;

  // The client's frame that is being received. Its preface is passed over as if it were one.
  Frame frame_{.length = 24, .type = UINT8_MAX};
  uint32_t padding_ = 0;
  // Of the next frame, while it is incomplete.
  std::string header_;
};

}  // namespace launchgate
