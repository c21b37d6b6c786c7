#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "lib/api/rpcs.h"

namespace launchgate {

// The memory that a request of `bytes`, decompressed, is expected to take while it is parsed and
// judged. The bytes as they were sent, and the answer, come on top.
inline uint64_t ExpectedCost(std::optional<Rpc::Id> rpc, uint64_t bytes) {
  constexpr uint64_t kLeast = 32 << 10;
  // Small fields grow many times over as messages. A module is one string, which protobuf may copy
  // once as it grows.
  constexpr uint64_t kTimesForFields = 20;
  constexpr uint64_t kTimesForModules = 2;
  // A batch of 10,000 launches is smaller, so the rest of a larger one is taken to be modules.
  constexpr uint64_t kMostLaunchBytes = 512 << 10;
  const bool only_fields =
      rpc == Rpc::kCheckWorkload || rpc == Rpc::kReportCalls || rpc == Rpc::kReportPlacement;
  const uint64_t fields = only_fields               ? bytes
                          : rpc == Rpc::kAdmitBatch ? std::min(bytes, kMostLaunchBytes)
                                                    : 0;
  return kLeast + fields * kTimesForFields + (bytes - fields) * kTimesForModules;
}

}  // namespace launchgate
