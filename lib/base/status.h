#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define LG_RETURN_IF_ERROR(expression)                            \
  do {                                                            \
    if (absl::Status lg_status = (expression); !lg_status.ok()) { \
      return lg_status;                                           \
    }                                                             \
  } while (false)

#define LG_JOIN_TOKENS(a, b) a##b
#define LG_JOIN(a, b) LG_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` can be a declaration.
#define LG_ASSIGN_OR_RETURN(target, expression)     \
  auto LG_JOIN(lg_result, __LINE__) = (expression); \
  if (!LG_JOIN(lg_result, __LINE__).ok()) {         \
    return LG_JOIN(lg_result, __LINE__).status();   \
  }                                                 \
  target = *std::move(LG_JOIN(lg_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace launchgate {

// The same error, with "where: " in front of its message.
inline absl::Status Within(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(where, ": ", status.message())};
}

}  // namespace launchgate
