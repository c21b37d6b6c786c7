#include "server/service.h"

#include "grpc/health/v1/health.grpc.pb.h"
#include "launchgate/v1/service.grpc.pb.h"
#include "lib/base/address.h"
#include "lib/base/status.h"
#include "server/encode.h"
#include "server/grpc_status.h"
#include "server/request_bytes.h"
#include "server/tls.h"

namespace launchgate {
namespace {

using google::protobuf::Arena;
using google::protobuf::Message;
using Rpcs = v1::LaunchGateService;
using HealthRpcs = grpc::health::v1::Health;

// Ends a call with an error, and reads nothing.
template <typename Reactor>
class Refusal final : public Reactor {
 public:
  explicit Refusal(const absl::Status& status) { this->Finish(ToGrpcStatus(status)); }
  void OnDone() override { delete this; }
};

// Applies each of gRPC's mixins to Base.
template <typename Base, template <typename> class... Mixins>
struct Mixed : Base {};
template <typename Base, template <typename> class First, template <typename> class... Rest>
struct Mixed<Base, First, Rest...> : Mixed<First<Base>, Rest...> {};

// Each of these two passes its unary RPCs on to the generic service.
class DeviceWatch final
    : public Mixed<Rpcs::Service,
#define RPC(name, audience) Rpcs::WithGenericMethod_##name,
#include "lib/api/rpcs.inc"
                   Rpcs::WithGenericMethod_Ping, Rpcs::WithRawCallbackMethod_WatchDevices> {
 public:
  explicit DeviceWatch(WatchStreams& streams) : streams_(streams) {}

  WatchStream* WatchDevices(grpc::CallbackServerContext*, const grpc::ByteBuffer*) override {
    return streams_.Open();
  }

 private:
  WatchStreams& streams_;
};

class HealthWatch final : public Mixed<HealthRpcs::Service, HealthRpcs::WithGenericMethod_Check,
                                       HealthRpcs::WithRawCallbackMethod_Watch> {
 public:
  explicit HealthWatch(Health& health) : health_(health) {}

  WatchStream* Watch(grpc::CallbackServerContext*, const grpc::ByteBuffer* sent) override {
    Arena arena;
    auto* request = Arena::Create<Health::Request>(&arena);
    grpc::ByteBuffer bytes = *sent;
    if (PlainSize(bytes, kSmallMessageBytes) > kSmallMessageBytes ||
        !ParseWithin(bytes, kSmallMessageBytes, *request).value_or(false)) {
      return new Refusal<WatchStream>(absl::InternalError("the request is no HealthCheckRequest"));
    }
    return health_.Watch(*request);
  }

 private:
  Health& health_;
};

// `respond(request, caller, response)` returns a status.
template <typename Request, typename Response, typename Respond>
Method MakeMethod(std::optional<Rpc::Id> id, Respond respond) {
  return {id, &Request::default_instance(),
          [respond](const Message& request, const Caller& caller,
                    grpc::ByteBuffer* answer) -> absl::Status {
            auto* response = Arena::Create<Response>(request.GetArena());
            ABSL_RETURN_IF_ERROR(respond(static_cast<const Request&>(request), caller, response));
            if constexpr (std::is_same_v<Response, EncodedMessage>) {
              Encode(std::move(*response)).Swap(answer);
            } else {
              Encode(*response).Swap(answer);
            }
            return absl::OkStatus();
          }};
}

absl::Status NotAnAdministrator(const Message&, const Caller&, grpc::ByteBuffer*) {
  return absl::PermissionDeniedError(
      absl::StrCat("only an administrator may drain or resume: use the daemon's Unix socket with ",
                   kAdminSuffix, " added to its path"));
}

std::string PathOf(std::string_view method, std::string_view service = Rpcs::service_full_name()) {
  return absl::StrCat("/", service, "/", method);
}

}  // namespace

Service::Service(const Parts& parts, bool for_administrators)
    : parts_(parts),
      watches_{std::make_unique<DeviceWatch>(parts.device_streams),
               std::make_unique<HealthWatch>(parts.health)},
      threads_(parts.max_waiting_requests) {
#define RPC(name, audience)                                                    \
  methods_[PathOf(#name)] = MakeMethod<v1::name##Request, v1::name##Response>( \
      Rpc::k##name, std::bind_front(&Admission::name, &parts.admission));
#define ENCODED_RPC(name, audience)                                        \
  methods_[PathOf(#name)] = MakeMethod<v1::name##Request, EncodedMessage>( \
      Rpc::k##name, std::bind_front(&Admission::name##Encoded, &parts.admission));
#include "lib/api/rpcs.inc"
  for (const Rpc& rpc : kRpcs) {
    if (rpc.audience == Audience::kAdministrators && !for_administrators) {
      methods_[PathOf(rpc.name)].answer = NotAnAdministrator;
    }
  }
  methods_[PathOf("Ping")] = MakeMethod<v1::PingRequest, v1::PingResponse>(
      std::nullopt, [](const auto&...) { return absl::OkStatus(); });
  methods_[PathOf("Check", HealthRpcs::service_full_name())] =
      MakeMethod<Health::Request, Health::Response>(
          std::nullopt,
          [&health = parts.health](const auto& request, const Caller&, auto* response) {
            return health.Check(request, response);
          });
}

void Service::RegisterWith(grpc::ServerBuilder& builder) {
  builder.RegisterCallbackGenericService(this);
  for (const auto& watch : watches_) builder.RegisterService(watch.get());
}

grpc::ServerGenericBidiReactor* Service::CreateReactor(
    grpc::GenericCallbackServerContext* context) {
  const auto found = methods_.find(context->method());
  if (found == methods_.end()) return CallbackGenericService::CreateReactor(context);
  std::string tenant;
  if (!parts_.tenant_property.empty()) {
    tenant = CertifiedName(*context->auth_context(), parts_.tenant_property);
  }
  return StartCall({parts_.overload, parts_.stats, threads_, parts_.max_request_bytes},
                   found->second, *context, std::move(tenant));
}

}  // namespace launchgate
