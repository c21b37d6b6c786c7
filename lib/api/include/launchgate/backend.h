#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "launchgate/module.h"
#include "launchgate/v1/check.pb.h"
#include "launchgate/v1/requests.pb.h"

namespace launchgate {

using BatchItems = google::protobuf::RepeatedPtrField<v1::BatchItem>;

// Consecutive items of a batch.
struct ItemRange {
  int first = 0;
  int count = 0;
};

// The calls that evaluating a workload needs. Client implements them, and says what they do.
// Safe from many threads.
class Backend {
 public:
  // Gets each part's items and its response, in which item errors count from the whole batch's
  // start. An error ends the batch.
  using PartCallback = absl::FunctionRef<absl::Status(ItemRange, v1::AdmitBatchResponse&)>;

  virtual ~Backend() = default;

  virtual absl::StatusOr<v1::InspectResponse> Inspect(const Module& module,
                                                      v1::InspectRequest request) const = 0;
  virtual absl::StatusOr<v1::AdmitResponse> Admit(const Module& module, const v1::Launch& launch,
                                                  std::string_view device) const = 0;
  virtual absl::StatusOr<v1::PlanResponse> Plan(const Module& module, const v1::Launch& launch,
                                                std::string_view device) const = 0;
  virtual absl::StatusOr<v1::CheckWorkloadResponse> CheckWorkload(
      const v1::Workload& workload, const v1::CheckOptions& options,
      std::string_view device) const = 0;
  virtual absl::Status AdmitInParts(std::span<const Module> modules, const BatchItems& items,
                                    const v1::AdmitBatchRequest& settings, int most_items,
                                    PartCallback take) const = 0;
};

}  // namespace launchgate
