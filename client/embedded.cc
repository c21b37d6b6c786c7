// Client::ForProfiles, which runs the core in this process.

#include "client/transport.h"
#include "lib/admission/admission.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

class EmbeddedTransport final : public Transport {
 public:
  EmbeddedTransport(std::unique_ptr<Admission> core, LocalOptions options)
      : core_(std::move(core)), options_(std::move(options)) {}

  absl::Status Call(const v1::ListDevicesRequest& in, v1::ListDevicesResponse* out) override {
    return core_->ListDevices(in, {}, out);
  }
  absl::Status Call(const v1::InspectRequest& in, v1::InspectResponse* out) override {
    return InTime(&Admission::Inspect, in, out);
  }
  absl::Status Call(const v1::AdmitRequest& in, v1::AdmitResponse* out) override {
    return InTime(&Admission::Admit, in, out);
  }
  absl::Status Call(const v1::AdmitBatchRequest& in, v1::AdmitBatchResponse* out) override {
    return InTime(&Admission::AdmitBatch, in, out);
  }
  absl::Status Call(const v1::PlanRequest& in, v1::PlanResponse* out) override {
    return InTime(&Admission::Plan, in, out);
  }
  absl::Status Call(const v1::PrepareKernelRequest& in, v1::PrepareKernelResponse* out) override {
    return InTime(&Admission::PrepareKernel, in, out);
  }
  absl::Status Call(const v1::CheckWorkloadRequest& in, v1::CheckWorkloadResponse* out) override {
    return InTime(&Admission::CheckWorkload, in, out);
  }
  absl::Status Call(const v1::ReportCallsRequest&, v1::ReportCallsResponse*) override {
    return NoDaemon();
  }
  absl::Status Call(const v1::DrainRequest&, v1::DrainResponse*) override { return NoDaemon(); }
  absl::Status Call(const v1::ResumeRequest&, v1::ResumeResponse*) override { return NoDaemon(); }
  absl::StatusOr<bool> IsServing(std::string_view) override { return NoDaemon(); }

  // A profile never changes.
  absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() override {
    auto feed = std::make_shared<DeviceFeed>();
    feed->Update(core_->registry().snapshot()->CopyDevices());
    return feed;
  }

 private:
  static absl::Status NoDaemon() {
    return absl::InvalidArgumentError("this is a question for a daemon, not for a profile");
  }

  template <typename Request, typename Response>
  absl::Status InTime(absl::Status (Admission::*call)(const Request&, const Caller&, Response*),
                      const Request& request, Response* response) const {
    Caller caller{.deadline = options_.deadline};
    if (options_.timeout.has_value()) {
      caller.deadline = std::min(caller.deadline, Clock::now() + *options_.timeout);
    }
    caller.cancelled = [&caller] { return Clock::now() >= caller.deadline; };
    absl::Status status = caller.CheckCancelled();
    if (status.ok()) status = (*core_.*call)(request, caller, response);
    return absl::IsCancelled(status)
               ? absl::DeadlineExceededError("the profile gave no answer by the deadline")
               : status;
  }

  const std::unique_ptr<Admission> core_;
  const LocalOptions options_;
};

}  // namespace

absl::StatusOr<Client> Client::ForProfiles(const std::vector<std::string>& profiles,
                                           const LocalOptions& options) {
  if (profiles.empty()) return absl::InvalidArgumentError("name at least one profile");
  Options core{.profiles = profiles, .worker_program = options.worker, .ptxas = options.ptxas};
  // These limits protect a daemon's other clients, and the embedded core has none.
  core.max_module_bytes = core.max_image_bytes = uint64_t{1} << 30;
  core.max_queue_jobs = core.max_queue_bytes = uint64_t{1} << 46;
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Admission> admission, Admission::Start(std::move(core)));
  return Client(std::make_shared<EmbeddedTransport>(std::move(admission), options));
}

}  // namespace launchgate
