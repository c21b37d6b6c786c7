// Marks the errors that the same module and compiler would give again, such as a cubin layout that
// is not known. They are cached like facts. Any other error may be bad luck, and is never cached.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace launchgate {

inline constexpr std::string_view kCannotJudgePayload = "launchgate/cannot-judge";

inline absl::Status CannotJudge(absl::Status why) {
  why.SetPayload(kCannotJudgePayload, {});
  return why;
}

inline absl::Status CannotJudge(std::string_view why) {
  return CannotJudge(absl::UnimplementedError(why));
}

inline bool IsCannotJudge(const absl::Status& status) {
  return status.GetPayload(kCannotJudgePayload).has_value();
}

}  // namespace launchgate
