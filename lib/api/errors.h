// Makes the errors that carry details.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "launchgate/errors.h"

namespace launchgate {

// gRPC lets in a request of up to this much more than the daemon's --max-module-bytes.
inline constexpr uint64_t kRequestOverheadBytes = 16 << 20;

absl::Status WithDetails(absl::Status status, const v1::ErrorDetails& details);

// Adds the limit that was passed to an error's details.
absl::Status WithLimit(absl::Status status, v1::Limit limit, uint64_t value,
                       v1::Remedy remedy = v1::REMEDY_UNSPECIFIED);

// UNAVAILABLE, for a request that can be sent again after a pause.
absl::Status OverloadedError(std::string_view why, v1::Limit limit = v1::LIMIT_UNSPECIFIED,
                             uint64_t value = 0);

// The same, where the daemon's memory for calls is all in use.
absl::Status MemoryFullError(uint64_t budget_bytes);

// The same, from a daemon that has had SIGTERM.
absl::Status StoppingError();

// Whether an error is one of those three.
bool IsOverloaded(const absl::Status& status);

// The errno of a worker or a compiler that did not start. A lack of descriptors, processes or
// memory may pass, and so is overload. Any other error is FAILED_PRECONDITION.
absl::Status StartError(int error, std::string_view what);

// NOT_FOUND, for modules whose bytes the caller has to send.
absl::Status MissingModulesError(const std::set<std::string_view>& digests);

// Such as "--max-batch"; empty for a limit that has no flag.
std::string_view FlagOf(v1::Limit limit);

// INVALID_ARGUMENT: "WHAT is BYTES bytes, over the limit of LIMIT (--flag)".
absl::Status TooLargeError(std::string_view what, uint64_t bytes, v1::Limit limit, uint64_t value);

// Whether a well-formed request about one module failed because the module is past a limit. It goes
// by the code, since a daemon of release 0.1.0 sends no details.
bool IsPastLimit(const absl::Status& status);

// The inverse of ToStatus.
v1::Error ToError(const absl::Status& status);

}  // namespace launchgate
