#pragma once

#include <memory>
#include <string>

#include "lib/admission/admission.h"
#include "lib/overload/overload_manager.h"
#include "server/rpc_stats.h"

namespace launchgate {

// Serves /metrics for as long as the result lives. Everything is read at the time of a scrape.
absl::StatusOr<std::shared_ptr<void>> ServeMetrics(const std::string& address, Admission& admission,
                                                   const OverloadManager& overload,
                                                   const RpcStats& rpcs);

}  // namespace launchgate
