#pragma once

#include <memory>

#include "client/device_feed.h"
#include "launchgate/client.h"
#include "lib/api/rpcs.h"

namespace launchgate {

// The service's calls, made on a daemon or in this process. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

#define RPC(name, audience) \
  virtual absl::Status Call(const v1::name##Request& request, v1::name##Response* response) = 0;
#include "lib/api/rpcs.inc"
  virtual absl::StatusOr<bool> IsServing(std::string_view service) = 0;
  virtual absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() = 0;
};

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(std::string_view address,
                                                             const ClientOptions& options);

}  // namespace launchgate
