#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "lib/admission/stats.h"
#include "server/transport/upload_budget.h"

namespace launchgate {

struct RpcStats {
  enum Method : uint8_t {
    kListDevices,
    kGetDevice,
    kInspect,
    kAdmit,
    kAdmitBatch,
    kPlan,
    kDrain,
    kResume,
    kCheckWorkload,
    kReportCalls,
    kPrepareKernel
  };
  static constexpr std::array<std::string_view, 11> kMethodNames = {
      "ListDevices", "GetDevice", "Inspect",       "Admit",       "AdmitBatch",   "Plan",
      "Drain",       "Resume",    "CheckWorkload", "ReportCalls", "PrepareKernel"};

  std::array<Histogram, kMethodNames.size()> durations;
  // By absl::StatusCode.
  std::array<Counter, 17> errors;
  Counter shed;
  // The connections share it, and may outlive this.
  std::shared_ptr<UploadBudget> uploads;
};

}  // namespace launchgate
