#include "server/service.h"

#include <thread>

#include "absl/strings/str_replace.h"
#include "grpc/grpc_security.h"
#include "lib/api/errors.h"
#include "lib/base/address.h"
#include "lib/base/status.h"
#include "server/grpc_status.h"

namespace launchgate {
namespace {

// A remote host counts as one client. On this node, where all peers look alike, each connection
// does: gRPC makes one auth context for each.
std::string ClientOf(grpc::CallbackServerContext* context) {
  const std::string peer = absl::StrReplaceAll(context->peer(), {{"%5B", "["}, {"%5D", "]"}});
  if (peer.starts_with("ipv")) {
    const std::optional<HostPort> remote = ParseHostPort(peer.substr(std::size("ipv4")));
    return remote.has_value() && !IsLoopback(remote->host) ? remote->host : peer;
  }
  grpc_auth_context* connection = grpc_call_auth_context(context->c_call());
  std::string name = absl::StrCat("unix ", absl::Hex(connection));
  grpc_auth_context_release(connection);
  return name;
}

Clock::time_point DeadlineOf(grpc::CallbackServerContext* context) {
  // A call with no deadline has one at the end of time, which the sum could not hold.
  return After(std::min<Seconds>(context->deadline() - std::chrono::system_clock::now(),
                                 std::chrono::days(1)));
}

grpc::ByteBuffer ToByteBuffer(EncodedMessage message) {
  std::vector<grpc::Slice> slices;
  for (std::string& piece : message.TakePieces()) {
    auto* owned = new std::string(std::move(piece));
    slices.emplace_back(
        owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
        owned);
  }
  return {slices.data(), slices.size()};
}

}  // namespace

Service::Service(Admission& admission, RpcStats& stats, uint64_t max_waiting,
                 bool for_administrators)
    : admission_(admission),
      stats_(stats),
      for_administrators_(for_administrators),
      waiting_(v1::LIMIT_WAITING_REQUESTS, max_waiting, admission.options().max_queue_bytes) {
  SetMessageAllocatorFor_Admit(&admit_arenas_);
}

Service::~Service() {
  const MutexLock lock(mutex_);
  while (threads_ != 0) thread_ended_.wait(mutex_);
}

grpc::ServerWriteReactor<v1::WatchDevicesResponse>* Service::WatchDevices(
    Context*, const v1::WatchDevicesRequest*) {
  return watch_streams_.Open();
}

absl::Status Service::StartThread(const std::string& client, uint64_t bytes,
                                  std::function<absl::Status()> work,
                                  std::function<void(const absl::Status&)> finish) {
  const MutexLock lock(mutex_);
  ABSL_RETURN_IF_ERROR(waiting_.Acquire(client, bytes));
  try {
    std::thread([this, client, bytes, work = std::move(work), finish = std::move(finish)] {
      const absl::Status status = work();
      // The quota is released first, so that the client's next request finds room.
      {
        const MutexLock held(mutex_);
        waiting_.Release(client, bytes);
      }
      finish(status);
      const MutexLock held(mutex_);
      --threads_;
      thread_ended_.notify_all();
    }).detach();
  } catch (const std::system_error& error) {
    waiting_.Release(client, bytes);
    return OverloadedError(absl::StrCat("cannot start a thread: ", error.what()));
  }
  ++threads_;
  return absl::OkStatus();
}

void Service::Finish(Rpc::Id rpc, Clock::time_point start, const absl::Status& status,
                     Reactor* reactor) {
  stats_.durations[rpc].Observe(Seconds(Clock::now() - start).count());
  if (!status.ok()) stats_.errors[static_cast<size_t>(status.code())].Add();
  if (absl::IsUnavailable(status)) stats_.shed.Add();
  reactor->Finish(ToGrpcStatus(status));
}

template <typename Call>
Service::Reactor* Service::Serve(Rpc::Id rpc, Context* context,
                                 const google::protobuf::MessageLite& request, const Call& call) {
  Reactor* reactor = context->DefaultReactor();
  const Clock::time_point start = Clock::now();
  Caller caller{.may_wait = false,
                .uploads_under_way = [this] { return stats_.uploads->usage().granted_bytes != 0; }};
  absl::Status status =
      kRpcs[rpc].audience == Audience::kAdministrators && !for_administrators_
          ? absl::PermissionDeniedError(absl::StrCat(
                "only an administrator may drain or resume: use the daemon's Unix socket with ",
                kAdminSuffix, " added to its path"))
          : call(caller);
  if (IsWouldWait(status)) {
    caller.may_wait = true;
    caller.client = ClientOf(context);
    caller.cancelled = [context] { return context->IsCancelled(); };
    caller.deadline = DeadlineOf(context);
    status = StartThread(
        caller.client, request.ByteSizeLong(), [call, caller] { return call(caller); },
        [=, this](const absl::Status& outcome) { Finish(rpc, start, outcome, reactor); });
    if (status.ok()) return reactor;
  }
  Finish(rpc, start, status, reactor);
  return reactor;
}

Service::Reactor* Service::Ping(Context* context, const v1::PingRequest*, v1::PingResponse*) {
  Reactor* reactor = context->DefaultReactor();
  reactor->Finish(grpc::Status::OK);
  return reactor;
}

#define RPC(name, audience)                                                      \
  Service::Reactor* Service::name(Context* context, const v1::name##Request* in, \
                                  v1::name##Response* out) {                     \
    return Serve(Rpc::k##name, context, *in, [=, this](const Caller& caller) {   \
      out->Clear();                                                              \
      return admission_.name(*in, caller, out);                                  \
    });                                                                          \
  }
#define ENCODED_RPC(name, audience)
#include "lib/api/rpcs.inc"

Service::Reactor* Service::AdmitBatch(Context* context, const grpc::ByteBuffer* in,
                                      grpc::ByteBuffer* out) {
  const auto arena = std::make_shared<google::protobuf::Arena>(SmallArenaBlocks());
  auto* request = google::protobuf::Arena::Create<v1::AdmitBatchRequest>(arena.get());
  // Parsing empties the buffer, so that a large request is not in memory twice.
  const grpc::Status parsed = grpc::SerializationTraits<v1::AdmitBatchRequest>::Deserialize(
      const_cast<grpc::ByteBuffer*>(in), request);
  return Serve(
      Rpc::kAdmitBatch, context, *request,
      [this, arena, request, out, malformed = !parsed.ok()](const Caller& caller) -> absl::Status {
        if (malformed) return absl::InternalError("the request is no AdmitBatchRequest");
        EncodedMessage response;
        ABSL_RETURN_IF_ERROR(admission_.AdmitBatchEncoded(*request, caller, &response));
        *out = ToByteBuffer(std::move(response));
        return absl::OkStatus();
      });
}

}  // namespace launchgate
