// Client::ForProfiles, which runs the core in this process.

#include "client/transport.h"
#include "lib/admission/admission.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

class EmbeddedTransport final : public Transport {
 public:
  explicit EmbeddedTransport(std::unique_ptr<Admission> core) : core_(std::move(core)) {}

  absl::Status Call(const v1::ListDevicesRequest& in, v1::ListDevicesResponse* out) override {
    return core_->ListDevices(in, {}, out);
  }
  absl::Status Call(const v1::InspectRequest& in, v1::InspectResponse* out) override {
    return core_->Inspect(in, {}, out);
  }
  absl::Status Call(const v1::AdmitRequest& in, v1::AdmitResponse* out) override {
    return core_->Admit(in, {}, out);
  }
  absl::Status Call(const v1::AdmitBatchRequest& in, v1::AdmitBatchResponse* out) override {
    return core_->AdmitBatch(in, {}, out);
  }
  absl::Status Call(const v1::PlanRequest& in, v1::PlanResponse* out) override {
    return core_->Plan(in, {}, out);
  }
  absl::Status Call(const v1::PrepareKernelRequest& in, v1::PrepareKernelResponse* out) override {
    return core_->PrepareKernel(in, {}, out);
  }
  absl::Status Call(const v1::CheckWorkloadRequest& in, v1::CheckWorkloadResponse* out) override {
    return core_->CheckWorkload(in, {}, out);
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

  const std::unique_ptr<Admission> core_;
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
  return Client(std::make_shared<EmbeddedTransport>(std::move(admission)));
}

}  // namespace launchgate
