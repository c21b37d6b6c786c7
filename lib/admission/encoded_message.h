#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "google/protobuf/message_lite.h"

namespace launchgate {

// A long message in wire format, written one field at a time. Building the whole message first
// takes twice as long, most of it in allocations and cache misses.
class EncodedMessage {
 public:
  // Adds a field that holds a message. `more_fields` are further fields of that, in wire format.
  // Returns the field's size, or a few bytes more.
  size_t Add(int field_number, const google::protobuf::MessageLite& message,
             std::string_view more_fields = "");

  // Adds all fields of another message, with no copy.
  void Append(EncodedMessage more);

  // The wire format is these in order.
  std::vector<std::string> TakePieces();

  // For a caller in this process.
  bool ParseInto(google::protobuf::MessageLite* message);

 private:
  std::vector<std::string> pieces_;
  // How much of the last piece is written.
  size_t used_ = 0;
};

}  // namespace launchgate
