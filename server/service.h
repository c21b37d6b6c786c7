#pragma once

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "grpcpp/generic/callback_generic_service.h"
#include "grpcpp/server_builder.h"
#include "lib/admission/admission.h"
#include "server/call.h"
#include "server/health.h"

namespace launchgate {

// The RPCs of one gRPC server: launchgate's own, and health.
class Service final : public grpc::CallbackGenericService {
 public:
  // The references must outlive the service.
  struct Parts {
    Admission& admission;
    OverloadManager& overload;
    RpcStats& stats;
    WatchStreams& device_streams;
    Health& health;
    uint64_t max_request_bytes = 0;
    uint64_t max_waiting_requests = 0;
    // The property of a client's certificate that names its tenant; empty for none.
    std::string_view tenant_property;
  };

  Service(const Parts& parts, bool for_administrators);

  uint64_t max_request_bytes() const { return parts_.max_request_bytes; }

  void RegisterWith(grpc::ServerBuilder& builder);

  // Serves every unary RPC.
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override;

 private:
  const Parts parts_;
  // By path.
  absl::flat_hash_map<std::string, Method> methods_;
  // The two services' streaming RPCs.
  std::array<std::unique_ptr<grpc::Service>, 2> watches_;
  // Each server has its own, so that tenants cannot keep an administrator out.
  RequestThreads threads_;
};

}  // namespace launchgate
