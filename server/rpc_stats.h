#pragma once

#include <array>

#include "lib/admission/stats.h"
#include "lib/api/rpcs.h"

namespace launchgate {

struct RpcStats {
  void CountError(const absl::Status& status) {
    errors[static_cast<size_t>(status.code())].Add();
    if (absl::IsUnavailable(status)) shed.Add();
  }

  // By Rpc::Id.
  std::array<Histogram, kRpcs.size()> durations;
  // By absl::StatusCode.
  std::array<Counter, 17> errors;
  Counter shed;
  Counter dropped_transfers;
};

}  // namespace launchgate
