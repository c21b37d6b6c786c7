#pragma once

#include <memory>

#include "launchgate/v1/requests.pb.h"
#include "lib/admission/confirmer.h"
#include "lib/admission/inquiry.h"
#include "lib/admission/module_cache.h"
#include "lib/admission/options.h"
#include "lib/admission/registry.h"

namespace launchgate {

// The service without its transport, which the daemon and the CLI share. Thread-safe.
// launchgate/v1/service.proto says what each call does and what its errors mean.
class Admission {
 public:
  static absl::StatusOr<std::unique_ptr<Admission>> Start(Options options);

  absl::Status ListDevices(const v1::ListDevicesRequest&, const Caller&,
                           v1::ListDevicesResponse* response);
  absl::Status GetDevice(const v1::GetDeviceRequest& request, const Caller&,
                         v1::GetDeviceResponse* response);
  absl::Status Inspect(const v1::InspectRequest& request, const Caller& caller,
                       v1::InspectResponse* response);
  absl::Status Admit(const v1::AdmitRequest& request, const Caller& caller,
                     v1::AdmitResponse* response);
  absl::Status AdmitBatch(const v1::AdmitBatchRequest& request, const Caller& caller,
                          v1::AdmitBatchResponse* response);
  absl::Status Plan(const v1::PlanRequest& request, const Caller& caller,
                    v1::PlanResponse* response);
  absl::Status Drain(const v1::DrainRequest&, const Caller& caller, v1::DrainResponse* response);
  absl::Status Resume(const v1::ResumeRequest&, const Caller& caller, v1::ResumeResponse* response);

  const Options& options() const { return options_; }
  Stats& stats() { return stats_; }
  ModuleCache& cache() { return cache_; }
  Registry& registry() { return registry_; }

 private:
  explicit Admission(Options options);

  Inquiry Begin(const Caller& caller) { return {options_, cache_, stats_, caller, registry_}; }
  // Fetches one module's facts for the devices that a name selects.
  absl::StatusOr<Snapshot::Indices> FetchOne(Inquiry& inquiry, const v1::Module& module,
                                             std::string_view device,
                                             std::string_view kernel) const;
  absl::Status CheckName(std::string_view kernel) const;
  void Count(const google::protobuf::RepeatedPtrField<v1::Verdict>& verdicts);

  const Options options_;
  Stats stats_;
  ModuleCache cache_;
  Registry registry_;
  Confirmer confirmer_;
};

void CopyDevices(const Snapshot& snapshot, google::protobuf::RepeatedPtrField<v1::Device>* devices);

}  // namespace launchgate
