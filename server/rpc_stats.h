#pragma once

#include <array>
#include <memory>

#include "lib/admission/stats.h"
#include "lib/api/rpcs.h"
#include "server/transport/upload_budget.h"

namespace launchgate {

struct RpcStats {
  // By Rpc::Id.
  std::array<Histogram, kRpcs.size()> durations;
  // By absl::StatusCode.
  std::array<Counter, 17> errors;
  Counter shed;
  // The connections share it, and may outlive this.
  std::shared_ptr<UploadBudget> uploads;
};

}  // namespace launchgate
