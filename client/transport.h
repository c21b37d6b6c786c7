#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "launchgate/client.h"

namespace launchgate {

// What a watch stream last said of each device, readable with no lock.
class DeviceFeed {
 public:
  static constexpr uint64_t kEnded = UINT64_MAX;
  static constexpr uint64_t kNoReading = UINT64_MAX;

  struct Reading {
    // Generations only grow, so the feed's end is a generation later than all.
    std::atomic<uint64_t> generation = kEnded;
    std::atomic<uint64_t> free_bytes = kNoReading;
  };

  virtual ~DeviceFeed() = default;

  // By ordinal. The number of devices is fixed before the feed is shared.
  const std::vector<Reading>& readings() const { return readings_; }

  // Returns false, and changes nothing, where the number of devices has changed.
  bool Take(const google::protobuf::RepeatedPtrField<v1::Device>& devices) {
    if (readings_.empty()) readings_ = std::vector<Reading>(devices.size());
    if (std::cmp_not_equal(readings_.size(), devices.size())) return false;
    for (int i = 0; i < devices.size(); ++i) {
      readings_[i].free_bytes =
          devices[i].has_free_memory_bytes() ? devices[i].free_memory_bytes() : kNoReading;
      readings_[i].generation = devices[i].generation();
    }
    return true;
  }

  void End() {
    for (Reading& reading : readings_) reading.generation = kEnded;
  }

  bool ended() const { return readings_.empty() || readings_.front().generation == kEnded; }

 private:
  std::vector<Reading> readings_;
};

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
  virtual absl::Status Call(const v1::DrainRequest& request, v1::DrainResponse* response) = 0;
  virtual absl::Status Call(const v1::ResumeRequest& request, v1::ResumeResponse* response) = 0;
  virtual absl::StatusOr<bool> IsServing(std::string_view service) = 0;
  virtual absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() = 0;
};

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(std::string_view address,
                                                             const ClientOptions& options);
absl::StatusOr<std::shared_ptr<Transport>> MakeLocalTransport(
    const std::vector<std::string>& profiles, const LocalOptions& options);

}  // namespace launchgate
