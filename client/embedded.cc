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

#define RPC(name, audience)                                                            \
  absl::Status Call(const v1::name##Request& in, v1::name##Response* out) override {   \
    return Audience::audience == Audience::kAnyone ? InTime(&Admission::name, in, out) \
                                                   : NoDaemon();                       \
  }
#include "lib/api/rpcs.inc"
  absl::StatusOr<bool> IsServing(std::string_view) override { return NoDaemon(); }

  // A profile never changes, so its feed needs only one update.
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
    // Listing a profile's devices takes no time, and `place` needs the list to report a timeout.
    absl::Status status;
    if (!std::is_same_v<Request, v1::ListDevicesRequest>) status = caller.CheckCancelled();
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
  // The size limits are raised: they protect a daemon's other clients, and here there are none.
  core.max_module_bytes = core.max_image_bytes = uint64_t{1} << 30;
  core.max_queue_jobs = core.max_queue_bytes = uint64_t{1} << 46;
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Admission> admission, Admission::Start(std::move(core)));
  return Client(std::make_shared<EmbeddedTransport>(std::move(admission), options));
}

}  // namespace launchgate
