#pragma once

#include <string>

#include "google/protobuf/message.h"

namespace launchgate {

// Protobuf JSON with the proto's field names: one line, or indented.
std::string ToJson(const google::protobuf::Message& message, bool indented = false);

}  // namespace launchgate
