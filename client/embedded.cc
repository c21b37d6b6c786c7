// Client::ForProfiles and Client::ForDevices, which run the core in this process.

#include "absl/base/call_once.h"
#include "client/transport.h"
#include "lib/admission/admission.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

class EmbeddedTransport final : public Transport {
 public:
  EmbeddedTransport(Options settings, LocalOptions options)
      : settings_(std::move(settings)), options_(std::move(options)) {
    settings_.worker_program = options_.worker;
    settings_.ptxas = options_.ptxas;
    // The size limits are raised: they protect a daemon's other clients, and here there are none.
    settings_.max_module_bytes = settings_.max_image_bytes = uint64_t{1} << 30;
    settings_.max_queue_jobs = settings_.max_queue_bytes = uint64_t{1} << 46;
  }

  // Starts the core, unless an earlier call has.
  absl::Status Start() {
    absl::call_once(started_, [this] { core_ = Admission::Start(std::move(settings_)); });
    return core_.status();
  }

#define RPC(name, audience)                                                            \
  absl::Status Call(const v1::name##Request& in, v1::name##Response* out) override {   \
    return Audience::audience == Audience::kAnyone ? InTime(&Admission::name, in, out) \
                                                   : NoDaemon();                       \
  }
#include "lib/api/rpcs.inc"
  absl::StatusOr<bool> IsServing(std::string_view) override { return NoDaemon(); }

  // A profile never changes, so its feed needs only one update.
  absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() override {
    ABSL_RETURN_IF_ERROR(Start());
    auto feed = std::make_shared<DeviceFeed>();
    feed->Update((*core_)->registry().snapshot()->CopyDevices());
    return feed;
  }

 private:
  static absl::Status NoDaemon() {
    return absl::InvalidArgumentError("this is a question for a daemon, not for a profile");
  }

  template <typename Request, typename Response>
  absl::Status InTime(absl::Status (Admission::*call)(const Request&, const Caller&, Response*),
                      const Request& request, Response* response) {
    ABSL_RETURN_IF_ERROR(Start());
    Caller caller{.deadline = options_.deadline};
    if (options_.timeout.has_value()) {
      caller.deadline = std::min(caller.deadline, Clock::now() + *options_.timeout);
    }
    caller.cancelled = [&caller] { return Clock::now() >= caller.deadline; };
    // Listing a profile's devices takes no time, and `place` needs the list to report a timeout.
    absl::Status status;
    if (!std::is_same_v<Request, v1::ListDevicesRequest>) status = caller.CheckCancelled();
    if (status.ok()) status = (**core_.*call)(request, caller, response);
    return absl::IsCancelled(status)
               ? absl::DeadlineExceededError("the profile gave no answer by the deadline")
               : status;
  }

  Options settings_;
  const LocalOptions options_;
  absl::once_flag started_;
  absl::StatusOr<std::unique_ptr<Admission>> core_;
};

}  // namespace

absl::StatusOr<Client> Client::ForProfiles(const std::vector<std::string>& profiles,
                                           const LocalOptions& options) {
  if (profiles.empty()) return absl::InvalidArgumentError("name at least one profile");
  auto transport = std::make_shared<EmbeddedTransport>(Options{.profiles = profiles}, options);
  ABSL_RETURN_IF_ERROR(transport->Start());
  return Client(std::move(transport));
}

absl::StatusOr<Client> Client::ForDevices(std::vector<v1::Device> devices,
                                          const LocalOptions& options) {
  if (devices.empty()) return absl::InvalidArgumentError("give at least one device");
  for (size_t i = 0; i < devices.size(); ++i) {
    if (devices[i].source() == v1::SOURCE_LIVE) devices[i].set_source(v1::SOURCE_RECORDED);
    devices[i].mutable_caps()->set_ordinal(static_cast<int>(i));
    ABSL_RETURN_IF_ERROR(CompleteCaps(devices[i].source(), devices[i].mutable_caps()));
  }
  return Client(
      std::make_shared<EmbeddedTransport>(Options{.devices = std::move(devices)}, options));
}

}  // namespace launchgate
