#include <unistd.h>

#include <future>
#include <mutex>
#include <random>
#include <thread>

#include "client/transport.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/grpcpp.h"
#include "launchgate/v1/service.grpc.pb.h"
#include "lib/api/errors.h"
#include "lib/base/address.h"
#include "lib/base/mutex.h"
#include "lib/base/status.h"
#include "lib/base/task_pool.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/base/time.h"

namespace launchgate {
namespace {

namespace health = grpc::health::v1;
using Stub = v1::LaunchGateService::Stub;
using std::chrono::milliseconds;

constexpr std::string_view kLivenessService = "liveness";

void SetDeadline(Clock::time_point deadline, grpc::ClientContext* context) {
  context->set_deadline(std::chrono::system_clock::now() + (deadline - Clock::now()));
}

absl::Status FromGrpcStatus(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  v1::Error error;
  if (!error.ParseFromString(status.error_details())) error.Clear();
  error.set_code(status.error_code());
  error.set_message(status.error_message());
  return ToStatus(error);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    std::string_view address, const ClientOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("a client certificate needs both its chain and its key");
  }
  const bool tls = options.tls || !options.tls_ca.empty() || !options.tls_cert.empty() ||
                   !options.tls_server_name.empty();
  if (!tls || UnixPath(address).has_value()) return grpc::InsecureChannelCredentials();
  grpc::SslCredentialsOptions pem;
  for (const auto& [file, text] : {std::pair(&options.tls_ca, &pem.pem_root_certs),
                                   std::pair(&options.tls_cert, &pem.pem_cert_chain),
                                   std::pair(&options.tls_key, &pem.pem_private_key)}) {
    if (file->empty()) continue;
    ABSL_ASSIGN_OR_RETURN(*text, ReadTextFile(*file));
  }
  return grpc::SslCredentials(pem);
}

grpc::ChannelArguments Arguments(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Each client gets its own connection, since the daemon shares its queue out by connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // Keepalives tell a watch stream of a daemon that went away without closing the connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 10000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return arguments;
}

class StreamFeed final : public DeviceFeed {
 public:
  explicit StreamFeed(const std::shared_ptr<grpc::Channel>& channel)
      : stub_(channel), reader_([this] { Read(); }) {}
  ~StreamFeed() override { context_.TryCancel(); }

  bool AwaitFirst(Clock::time_point deadline) {
    std::future<bool> first = first_.get_future();
    return first.wait_until(deadline) == std::future_status::ready && first.get();
  }

 private:
  void Read() {
    const auto stream = stub_.WatchDevices(&context_, {});
    v1::WatchDevicesResponse update;
    const auto next = [&] { return stream->Read(&update) && Update(update.devices()); };
    bool open = next();
    first_.set_value(open);
    while (open) open = next();
    End();
    context_.TryCancel();
    stream->Finish();
  }

  Stub stub_;
  grpc::ClientContext context_;
  std::promise<bool> first_;
  std::jthread reader_;
};

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(std::string address, ClientOptions options,
                const std::shared_ptr<grpc::ChannelCredentials>& credentials)
      : address_(std::move(address)),
        options_(std::move(options)),
        channel_(grpc::CreateCustomChannel(address_, credentials, Arguments(options_))),
        stub_(channel_),
        health_stub_(channel_) {}

#define RPC(name, audience)                                                                        \
  absl::Status Call(const v1::name##Request& in, v1::name##Response* out) override {               \
    return Audience::audience == Audience::kAdministrators ? AsAdministrator(&Stub::name, in, out) \
                                                           : Retry(stub_, &Stub::name, in, out);   \
  }
#include "lib/api/rpcs.inc"

  absl::StatusOr<bool> IsServing(std::string_view service) override {
    health::HealthCheckRequest request;
    health::HealthCheckResponse response;
    request.set_service(service);
    ABSL_RETURN_IF_ERROR(Retry(health_stub_, &health::Health::Stub::Check, request, &response));
    return response.status() == health::HealthCheckResponse::SERVING;
  }

  absl::StatusOr<std::shared_ptr<const DeviceFeed>> Watch() override {
    const MutexLock lock(feed_mutex_);
    if (feed_ != nullptr && !feed_->ended()) return feed_;
    // The stream has no retries, so a health check first waits out a daemon's restart.
    ABSL_RETURN_IF_ERROR(IsServing(kLivenessService).status());
    auto feed = std::make_shared<StreamFeed>(channel_);
    if (!feed->AwaitFirst(Deadline())) {
      return absl::UnavailableError(absl::StrCat(Printable(address_), " gave no watch stream"));
    }
    return feed_ = std::move(feed);
  }

 private:
  Clock::time_point Deadline() const {
    return std::min(Clock::now() + options_.timeout, options_.deadline);
  }

  // Sends a call to the administrators' socket if the address is a Unix socket's.
  absl::Status AsAdministrator(auto method, const auto& request, auto* response) {
    std::optional<std::string> path = UnixPath(address_);
    if (!path.has_value()) return Retry(stub_, method, request, response);
    if (!path->ends_with(kAdminSuffix)) *path += kAdminSuffix;
    if (access(path->c_str(), W_OK) != 0 && errno == EACCES) {
      return absl::PermissionDeniedError(
          absl::StrCat("only an administrator (root, or the daemon's own user) may drain or "
                       "resume: no access to ",
                       Printable(*path)));
    }
    Stub stub(grpc::CreateCustomChannel("unix:" + *path, grpc::InsecureChannelCredentials(),
                                        Arguments({})));
    return Retry(stub, method, request, response);
  }

  // Calls a method of `stub` with retries. Every call of the service may safely be made twice.
  absl::Status Retry(auto& stub, auto method, const auto& request, auto* response) {
    const Clock::time_point deadline = Deadline();
    const uint64_t bytes = request.ByteSizeLong();
    Clock::time_point give_up = Clock::time_point::max();
    for (milliseconds pause(20);; pause = std::min(2 * pause, milliseconds(500))) {
      grpc::ClientContext context;
      SetDeadline(deadline, &context);
      if (bytes > kSmallMessageBytes) {
        context.AddMetadata(std::string(kRequestBytesKey), absl::StrCat(bytes));
      }
      absl::Status status = FromGrpcStatus((stub.*method)(&context, request, response));
      // CANCELLED is retried too: a daemon that is stopping cancels the calls it has not begun.
      if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) {
        return Explain(status, bytes);
      }
      // Wait for an overloaded daemon until the deadline, and for a missing one only as long as a
      // restart takes.
      if (ComesFromOverload(status, deadline)) {
        give_up = Clock::time_point::max();
      } else {
        give_up = std::min(give_up, Clock::now() + options_.reconnect_for);
        if (absl::IsUnavailable(status)) {
          status =
              WithPrefix(absl::StrCat("cannot reach a daemon at ", Printable(address_)), status);
        }
      }
      thread_local std::minstd_rand jitter(std::random_device{}());
      const Clock::time_point again =
          Clock::now() + pause / 2 + milliseconds(jitter() % pause.count());
      if (again >= std::min(deadline, give_up)) return status;
      std::this_thread::sleep_until(again);
    }
  }

  bool ComesFromOverload(const absl::Status& status, Clock::time_point deadline) {
    if (DetailsOf(status).has_value()) return IsOverloaded(status);
    // A daemon of release 0.1.0 sends no details: UNAVAILABLE from a live one means overload.
    if (!absl::IsUnavailable(status) || channel_->GetState(false) != GRPC_CHANNEL_READY) {
      return false;
    }
    grpc::ClientContext context;
    SetDeadline(deadline, &context);
    health::HealthCheckRequest request;
    health::HealthCheckResponse response;
    request.set_service(kLivenessService);
    return health_stub_.Check(&context, request, &response).ok() &&
           response.status() == health::HealthCheckResponse::SERVING;
  }

  // Rewords the errors that come from gRPC itself.
  absl::Status Explain(const absl::Status& status, uint64_t request_bytes) const {
    if (absl::IsDeadlineExceeded(status)) {
      return absl::DeadlineExceededError(
          absl::StrCat(Printable(address_), " gave no answer by the deadline"));
    }
    if (absl::IsResourceExhausted(status) && request_bytes > kRequestOverheadBytes) {
      return WithLimit(WithPrefix(absl::StrCat("the request is far over the daemon's ",
                                               FlagOf(v1::LIMIT_MODULE_BYTES)),
                                  status),
                       v1::LIMIT_MODULE_BYTES, 0, v1::REMEDY_SPLIT_BATCH);
    }
    return status;
  }

  const std::string address_;
  const ClientOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  health::Health::Stub health_stub_;
  Mutex feed_mutex_;
  std::shared_ptr<const DeviceFeed> feed_ ABSL_GUARDED_BY(feed_mutex_);
};

// gRPC waits for ever for a thread of its own that could not start. It starts 4 to 16 by the number
// of CPUs, and two more. This throws as std::thread does if so many cannot run.
void TryThreadsForGrpc() {
  const size_t cpus = std::clamp<size_t>(std::thread::hardware_concurrency(), 4, 16);
  const TaskPool with_this_thread(cpus + 3);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(std::string_view address,
                                                             const ClientOptions& options) {
  if (!UnixPath(address).has_value() && !ParseHostPort(address).has_value()) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", Printable(address), "\" is neither unix:PATH nor HOST:PORT"));
  }
  static std::once_flag threads_tried;
  std::call_once(threads_tried, TryThreadsForGrpc);
  ABSL_ASSIGN_OR_RETURN(const auto credentials, Credentials(address, options));
  return std::make_shared<GrpcTransport>(std::string(address), options, credentials);
}

}  // namespace launchgate
