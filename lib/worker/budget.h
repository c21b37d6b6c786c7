#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace launchgate {

// Room for a number of things and for their bytes, of which no client gets more than half.
// Not thread-safe.
class Budget {
 public:
  // The flags that set the limits, for the messages.
  Budget(uint64_t count, std::string_view count_flag, uint64_t bytes, std::string_view bytes_flag)
      : limit_{count, bytes}, count_flag_(count_flag), bytes_flag_(bytes_flag) {}

  // UNAVAILABLE where there may be room later, and INVALID_ARGUMENT where there never will.
  absl::Status Take(const std::string& client, uint64_t bytes) {
    if (bytes > limit_.bytes) {
      return absl::InvalidArgumentError(absl::StrCat("the request's ", bytes,
                                                     " bytes are over the limit of ", limit_.bytes,
                                                     " (", bytes_flag_, ")"));
    }
    if (total_.count >= limit_.count)
      return Full("the daemon is at its limit", limit_.count, count_flag_);
    if (total_.bytes + bytes > limit_.bytes) {
      return Full("the daemon is at its limit", limit_.bytes, bytes_flag_);
    }
    // A client's first thing may take any room that is left.
    Use& use = by_client_[client];
    if (use.count != 0 && use.count >= limit_.count / 2) {
      return Full("this client has its half of the limit", limit_.count, count_flag_);
    }
    if (use.count != 0 && use.bytes + bytes > limit_.bytes / 2) {
      return Full("this client has its half of the limit", limit_.bytes, bytes_flag_);
    }
    for (Use* tally : {&use, &total_}) *tally = {tally->count + 1, tally->bytes + bytes};
    return absl::OkStatus();
  }

  void Give(const std::string& client, uint64_t bytes) {
    Use& use = by_client_[client];
    for (Use* tally : {&use, &total_}) *tally = {tally->count - 1, tally->bytes - bytes};
    if (use.count == 0) by_client_.erase(client);
  }

  uint64_t count() const { return total_.count; }

 private:
  struct Use {
    uint64_t count = 0;
    uint64_t bytes = 0;
  };

  static absl::Status Full(std::string_view what, uint64_t limit, std::string_view flag) {
    return absl::UnavailableError(absl::StrCat("too much work is in the queue: ", what, " of ",
                                               limit, " (", flag, "); try again"));
  }

  const Use limit_;
  const std::string_view count_flag_;
  const std::string_view bytes_flag_;
  Use total_;
  absl::flat_hash_map<std::string, Use> by_client_;
};

}  // namespace launchgate
