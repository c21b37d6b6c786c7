#include "server/rpc_server.h"

#include <sys/stat.h>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "lib/api/errors.h"
#include "lib/base/address.h"
#include "lib/base/file.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/overload/blocked_connections.h"
#include "lib/overload/connection_limit.h"
#include "server/service.h"

namespace launchgate {
namespace {

// After the calls' own time, so that their errors can still be sent.
constexpr Seconds kTimeToSendErrors{1};
constexpr Seconds kPatienceWithFullSocket{0.5};

int Milliseconds(Seconds span) { return static_cast<int>(span.count() * 1000); }

void Configure(grpc::ServerBuilder& builder, uint64_t max_request_bytes,
               const ConnectionLimit& limit) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(max_request_bytes));
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // A request that is not being read stays with its sender, but for its first bytes. Left to
  // itself, gRPC widens every stream's window to several MiB.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, int{kSmallMessageBytes});
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  // With gRPC's default, a second daemon would silently take a share of the first one's port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients may send keepalives as often as they like, with or without a call.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS,
                             static_cast<int>(limit.connections));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, Milliseconds(limit.idle));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, Milliseconds(limit.handshake));
}

class Listeners final : public RpcServer {
 public:
  Listeners(const ServerOptions& options, Admission& admission, OverloadManager& overload,
            RpcStats& stats, std::unique_ptr<Tls> tls)
      : options_(options),
        admission_(admission),
        tls_(std::move(tls)),
        overload_(overload),
        service_(Parts(stats), false),
        admin_service_(Parts(stats), true) {
    admission_.registry().Listen([this](const Snapshot& snapshot) {
      v1::WatchDevicesResponse devices;
      *devices.mutable_devices() = snapshot.CopyDevices();
      device_streams_.Publish(devices);
      health_.Publish(snapshot);
    });
  }

  ~Listeners() override {
    admission_.registry().Listen(nullptr);
    overload_.StopAt(After(options_.shutdown));
    const auto deadline = std::chrono::time_point_cast<std::chrono::system_clock::duration>(
        std::chrono::system_clock::now() + options_.shutdown + kTimeToSendErrors);
    device_streams_.Close();
    health_.Close();
    ParallelFor(
        servers_.size(), servers_.size(), [&](size_t i) { servers_[i]->Shutdown(deadline); },
        IfNoThread::kGoOn);
  }

  void Maintain() override {
    if (tls_ != nullptr) tls_->ReloadIfDue();
    // Most cancelled answers are freed at once.
    const bool has_cancelled_answers = overload_.cancelled_answers() != 0;
    if (!std::exchange(had_cancelled_answers_, has_cancelled_answers) || !has_cancelled_answers)
      return;
    if (const int closed = CloseBlockedConnections(socket_paths_, kPatienceWithFullSocket)) {
      LOG_EVERY_N_SEC(WARNING, 10) << "closed " << Counted(closed, "connection")
                                   << " whose client did not read its answer in time ("
                                   << FlagOf(v1::LIMIT_UPLOAD_TIMEOUT) << ")";
    }
  }

  absl::Status Open(const std::vector<std::string>& addresses, const ConnectionLimit& limit,
                    bool for_administrators) {
    grpc::ServerBuilder builder;
    std::vector<int> ports(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::optional<std::string> path = UnixPath(addresses[i]);
      if (path.has_value()) socket_paths_.push_back(*path);
      const bool plain = tls_ == nullptr || path.has_value();
      builder.AddListeningPort(
          addresses[i], plain ? grpc::InsecureServerCredentials() : tls_->credentials(), &ports[i]);
    }
    Service& service = for_administrators ? admin_service_ : service_;
    service.RegisterWith(builder);
    Configure(builder, service.max_request_bytes(), limit);
    std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
    if (server == nullptr) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ",
                                                 absl::StrJoin(addresses, ", "),
                                                 ": is the address this node's, and not in use?"));
    }
    for (size_t i = 0; i < addresses.size() && !for_administrators; ++i) {
      const auto host =
          UnixPath(addresses[i]).has_value() ? std::nullopt : ParseHostPort(addresses[i]);
      LOG(INFO) << "listening on "
                << (host.has_value() ? absl::StrCat(host->host, ":", ports[i]) : addresses[i]);
    }
    servers_.push_back(std::move(server));
    return absl::OkStatus();
  }

 private:
  Service::Parts Parts(RpcStats& stats) {
    return {admission_,
            overload_,
            stats,
            device_streams_,
            health_,
            options_.core.max_module_bytes + kRequestOverheadBytes,
            options_.max_waiting_requests,
            options_.tls.tenant_property};
  }

  const ServerOptions& options_;
  Admission& admission_;
  // Null without TLS.
  const std::unique_ptr<Tls> tls_;
  OverloadManager& overload_;
  bool had_cancelled_answers_ = false;
  WatchStreams device_streams_;
  Health health_;
  Service service_;
  Service admin_service_;
  std::vector<std::string> socket_paths_;
  std::vector<std::unique_ptr<grpc::Server>> servers_;
};

ConnectionLimit ChooseConnectionLimit(const ServerOptions& options, int workers) {
  const uint64_t descriptors = RaiseDescriptorLimit();
  const ConnectionLimit limit =
      LimitConnections(options.max_connections, descriptors, options.listen.size(), workers);
  LOG_IF(WARNING, limit.lowered) << "the limit of " << descriptors << " open files allows "
                                 << limit.connections << " connections on each listener, not "
                                 << options.max_connections
                                 << " (--max-connections), so a connection is closed after "
                                 << limit.idle.count() << " s with no call";
  return limit;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    const ServerOptions& options, const std::vector<std::unique_ptr<SocketLock>>& sockets,
    Admission& admission, OverloadManager& overload, RpcStats& stats) {
  std::unique_ptr<Tls> tls;
  if (!options.tls.cert.empty()) {
    ABSL_ASSIGN_OR_RETURN(tls, Tls::Load(options.tls));
  }
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  ConnectionLimit limit = ChooseConnectionLimit(options, admission.options().workers);

  // Sockets are created for their owner only, and get their real mode afterwards.
  const absl::Cleanup restore = [usual = umask(0177)] { umask(usual); };
  auto listeners = std::make_unique<Listeners>(options, admission, overload, stats, std::move(tls));
  ABSL_RETURN_IF_ERROR(listeners->Open(options.listen, limit, false));
  std::vector<std::string> admin_addresses;
  for (const auto& socket : sockets) {
    ABSL_RETURN_IF_ERROR(socket->SetPermissions(options.socket_mode, options.socket_group));
    admin_addresses.push_back("unix:" + socket->admin_path());
  }
  if (!sockets.empty()) {
    if (limit.lowered) limit.connections = kAdministratorConnections;
    ABSL_RETURN_IF_ERROR(listeners->Open(admin_addresses, limit, true));
  }
  return listeners;
}

}  // namespace launchgate
