#pragma once

#include <memory>

#include "client/device_feed.h"
#include "launchgate/client.h"

namespace launchgate {

// The service's calls, made on a daemon or in this process. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual absl::Status Call(const v1::ListDevicesRequest& request,
                            v1::ListDevicesResponse* response) = 0;
  virtual absl::Status Call(const v1::InspectRequest& request, v1::InspectResponse* response) = 0;
  virtual absl::Status Call(const v1::AdmitRequest& request, v1::AdmitResponse* response) = 0;
  virtual absl::Status Call(const v1::AdmitBatchRequest& request,
                            v1::AdmitBatchResponse* response) = 0;
  virtual absl::Status Call(const v1::PlanRequest& request, v1::PlanResponse* response) = 0;
  virtual absl::Status Call(const v1::PrepareKernelRequest& request,
                            v1::PrepareKernelResponse* response) = 0;
  virtual absl::Status Call(const v1::CheckWorkloadRequest& request,
                            v1::CheckWorkloadResponse* response) = 0;
  virtual absl::Status Call(const v1::ReportCallsRequest& request,
                            v1::ReportCallsResponse* response) = 0;
  virtual absl::Status Call(const v1::DrainRequest& request, v1::DrainResponse* response) = 0;
  virtual absl::Status Call(const v1::ResumeRequest& request, v1::ResumeResponse* response) = 0;
  virtual absl::StatusOr<bool> IsServing(std::string_view service) = 0;
  virtual absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() = 0;
};

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(std::string_view address,
                                                             const ClientOptions& options);

}  // namespace launchgate
