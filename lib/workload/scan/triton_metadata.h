// Reads the NAME.json that lies beside each kernel in a Triton cache.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "launchgate/v1/launch.pb.h"

namespace launchgate {

// Whether the start of a file has a key of Triton's metadata, in any encoding.
bool MayBeTritonMetadata(std::string_view head);

// The launch that Triton would make for a grid of one program. Absent for any other JSON, and
// UNIMPLEMENTED for a kernel of another backend than CUDA.
std::optional<absl::StatusOr<v1::Launch>> ReadTritonMetadata(std::string_view text);

}  // namespace launchgate
