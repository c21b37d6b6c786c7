#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "launchgate/launch.h"
#include "launchgate/v1/requests.pb.h"

namespace launchgate {

class DeviceFeed;

// One kernel on one device, judged in this process by the daemon's own policy. Made by
// Client::Prepare. Cheap to copy, and safe from many threads.
//
// Free memory is the daemon's last reading, so it is at most one --poll-interval-ms old (1 s by
// default), plus the time that the watch stream takes to deliver it.
class PreparedKernel {
 public:
  static absl::StatusOr<PreparedKernel> Make(v1::Inspection inspection, std::string_view kernel,
                                             std::shared_ptr<const DeviceFeed> feed);

  // No RPC, no lock and no allocation. Unknown once valid() is false.
  Assessment Check(const LaunchSpec& launch) const;

  // The daemon's full verdict, with its text and suggestion, but never confirmed by the driver.
  absl::StatusOr<v1::Verdict> Explain(const v1::Launch& launch) const;

  // False once the device has changed or the daemon has gone: Prepare again.
  bool valid() const;

 private:
  struct State;
  explicit PreparedKernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace launchgate
