#include "server/rpc_server.h"

#include <sys/stat.h>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "lib/api/errors.h"
#include "lib/base/address.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"
#include "server/service.h"
#include "server/transport/event_engine.h"
#include "server/transport/upload_gate.h"

namespace launchgate {
namespace {

uint64_t MaxRequestBytes(const ServerOptions& options) {
  return options.core.max_module_bytes + kRequestOverheadBytes;
}

class Listeners final : public RpcServer {
 public:
  Listeners(const ServerOptions& options, Admission& admission, RpcStats& stats)
      : options_(options),
        admission_(admission),
        service_(admission, stats, options.max_waiting_requests, false),
        admin_service_(admission, stats, options.max_waiting_requests, true) {
    admission_.registry().Listen([this](const Snapshot& snapshot) { Publish(snapshot); });
  }

  ~Listeners() override {
    admission_.registry().Listen(nullptr);
    const auto deadline = std::chrono::time_point_cast<std::chrono::system_clock::duration>(
        std::chrono::system_clock::now() + options_.shutdown);
    service_.watch_streams().Close();
    admin_service_.watch_streams().Close();
    for (const auto& server : servers_) server->GetHealthCheckService()->Shutdown();
    for (const auto& server : servers_) server->Shutdown(deadline);
  }

  absl::Status Open(const std::vector<std::string>& addresses, bool for_administrators) {
    grpc::ServerBuilder builder;
    std::vector<int> ports(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      // TLS is the transport's job.
      builder.AddListeningPort(addresses[i], grpc::InsecureServerCredentials(), &ports[i]);
    }
    builder.RegisterService(for_administrators ? &admin_service_ : &service_);
    builder.SetMaxReceiveMessageSize(static_cast<int>(MaxRequestBytes(options_)));
    // Left to itself, gRPC widens every new stream's window, beyond the reach of UploadGate.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kInitialWindowBytes);
    // With gRPC's default, a second daemon would silently take a share of the first one's port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
    const size_t wrapped_before = WrappedListeners();
    std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
    if (server == nullptr) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ",
                                                 absl::StrJoin(addresses, ", "),
                                                 ": is the address this node's, and not in use?"));
    }
    if (WrappedListeners() - wrapped_before < addresses.size()) {
      return absl::FailedPreconditionError(
          "this release of gRPC bypasses the daemon's TLS and its bound on uploads");
    }
    for (size_t i = 0; i < addresses.size() && !for_administrators; ++i) {
      const auto host =
          UnixPath(addresses[i]).has_value() ? std::nullopt : ParseHostPort(addresses[i]);
      LOG(INFO) << "listening on "
                << (host.has_value() ? absl::StrCat(host->host, ":", ports[i]) : addresses[i]);
    }
    // No snapshot is published while the list of servers changes.
    admission_.registry().Listen(nullptr);
    servers_.push_back(std::move(server));
    admission_.registry().Listen([this](const Snapshot& snapshot) { Publish(snapshot); });
    return absl::OkStatus();
  }

 private:
  void Publish(const Snapshot& snapshot) {
    service_.watch_streams().Publish(snapshot);
    admin_service_.watch_streams().Publish(snapshot);
    // A GPU that a resume did not find again stays listed, as not serving.
    for (auto& [name, serving] : health_) serving = false;
    health_["liveness"] = true;
    for (const Snapshot::Entry& entry : snapshot.entries) {
      for (const std::string& name : {entry.device.caps().uuid(), std::string(),
                                      std::string(v1::LaunchGateService::service_full_name())}) {
        health_[name] = health_[name] || IsUsable(entry.device);
      }
    }
    for (const auto& server : servers_) {
      for (const auto& [name, serving] : health_)
        server->GetHealthCheckService()->SetServingStatus(name, serving);
    }
  }

  const ServerOptions& options_;
  Admission& admission_;
  Service service_;
  Service admin_service_;
  // Both are used by the registry's listener, which never runs twice at once.
  std::map<std::string, bool> health_;
  std::vector<std::unique_ptr<grpc::Server>> servers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    const ServerOptions& options, const std::vector<std::unique_ptr<SocketLock>>& sockets,
    Admission& admission, RpcStats& stats) {
  TransportOptions transport{stats.uploads, MaxRequestBytes(options), options.upload_timeout};
  if (!options.tls_cert.empty()) {
    ABSL_ASSIGN_OR_RETURN(
        transport.tls, TlsContext::Load({options.tls_cert, options.tls_key, options.tls_client_ca,
                                         Seconds(options.tls_reload_seconds)}));
  }
  InstallTransport(std::move(transport));
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  // Sockets are created for their owner only, and get their real mode afterwards.
  const absl::Cleanup restore = [usual = umask(0177)] { umask(usual); };
  auto listeners = std::make_unique<Listeners>(options, admission, stats);
  ABSL_RETURN_IF_ERROR(listeners->Open(options.listen, false));
  std::vector<std::string> admin_addresses;
  for (const auto& socket : sockets) {
    ABSL_RETURN_IF_ERROR(socket->SetPermissions(options.socket_mode, options.socket_group));
    admin_addresses.push_back("unix:" + socket->admin_path());
  }
  if (!sockets.empty()) {
    ABSL_RETURN_IF_ERROR(listeners->Open(admin_addresses, true));
  }
  return listeners;
}

}  // namespace launchgate
