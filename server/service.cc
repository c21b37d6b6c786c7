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

void Service::Finish(RpcStats::Method method, Clock::time_point start, const absl::Status& status,
                     Reactor* reactor) {
  stats_.durations[method].Observe(Seconds(Clock::now() - start).count());
  if (!status.ok()) stats_.errors[static_cast<size_t>(status.code())].Add();
  if (absl::IsUnavailable(status)) stats_.shed.Add();
  reactor->Finish(ToGrpcStatus(status));
}

template <typename Request, typename Response>
Service::Reactor* Service::Serve(RpcStats::Method method,
                                 absl::Status (Admission::*call)(const Request&, const Caller&,
                                                                 Response*),
                                 Context* context, const Request* request, Response* response) {
  return Serve(method, context, *request, [=, this](const Caller& caller) {
    response->Clear();
    return (admission_.*call)(*request, caller, response);
  });
}

template <typename Call>
Service::Reactor* Service::Serve(RpcStats::Method method, Context* context,
                                 const google::protobuf::MessageLite& request, const Call& call) {
  Reactor* reactor = context->DefaultReactor();
  const Clock::time_point start = Clock::now();
  const bool administrative = method == RpcStats::kDrain || method == RpcStats::kResume;
  Caller caller{.may_wait = false,
                .uploads_under_way = [this] { return stats_.uploads->usage().granted_bytes != 0; }};
  absl::Status status =
      administrative && !for_administrators_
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
        [=, this](const absl::Status& outcome) { Finish(method, start, outcome, reactor); });
    if (status.ok()) return reactor;
  }
  Finish(method, start, status, reactor);
  return reactor;
}

Service::Reactor* Service::Ping(Context* context, const v1::PingRequest*, v1::PingResponse*) {
  Reactor* reactor = context->DefaultReactor();
  reactor->Finish(grpc::Status::OK);
  return reactor;
}

Service::Reactor* Service::ListDevices(Context* context, const v1::ListDevicesRequest* in,
                                       v1::ListDevicesResponse* out) {
  return Serve(RpcStats::kListDevices, &Admission::ListDevices, context, in, out);
}

Service::Reactor* Service::GetDevice(Context* context, const v1::GetDeviceRequest* in,
                                     v1::GetDeviceResponse* out) {
  return Serve(RpcStats::kGetDevice, &Admission::GetDevice, context, in, out);
}

Service::Reactor* Service::Inspect(Context* context, const v1::InspectRequest* in,
                                   v1::InspectResponse* out) {
  return Serve(RpcStats::kInspect, &Admission::Inspect, context, in, out);
}

Service::Reactor* Service::Admit(Context* context, const v1::AdmitRequest* in,
                                 v1::AdmitResponse* out) {
  return Serve(RpcStats::kAdmit, &Admission::Admit, context, in, out);
}

Service::Reactor* Service::AdmitBatch(Context* context, const grpc::ByteBuffer* in,
                                      grpc::ByteBuffer* out) {
  const auto arena = std::make_shared<google::protobuf::Arena>(SmallArenaBlocks());
  auto* request = google::protobuf::Arena::Create<v1::AdmitBatchRequest>(arena.get());
  // Parsing empties the buffer, so that a large request is not in memory twice.
  const grpc::Status parsed = grpc::SerializationTraits<v1::AdmitBatchRequest>::Deserialize(
      const_cast<grpc::ByteBuffer*>(in), request);
  return Serve(
      RpcStats::kAdmitBatch, context, *request,
      [this, arena, request, out, malformed = !parsed.ok()](const Caller& caller) -> absl::Status {
        if (malformed) return absl::InternalError("the request is no AdmitBatchRequest");
        EncodedMessage response;
        ABSL_RETURN_IF_ERROR(admission_.AdmitBatchEncoded(*request, caller, &response));
        *out = ToByteBuffer(std::move(response));
        return absl::OkStatus();
      });
}

Service::Reactor* Service::Plan(Context* context, const v1::PlanRequest* in,
                                v1::PlanResponse* out) {
  return Serve(RpcStats::kPlan, &Admission::Plan, context, in, out);
}

Service::Reactor* Service::PrepareKernel(Context* context, const v1::PrepareKernelRequest* in,
                                         v1::PrepareKernelResponse* out) {
  return Serve(RpcStats::kPrepareKernel, &Admission::PrepareKernel, context, in, out);
}

Service::Reactor* Service::CheckWorkload(Context* context, const v1::CheckWorkloadRequest* in,
                                         v1::CheckWorkloadResponse* out) {
  return Serve(RpcStats::kCheckWorkload, &Admission::CheckWorkload, context, in, out);
}

Service::Reactor* Service::ReportCalls(Context* context, const v1::ReportCallsRequest* in,
                                       v1::ReportCallsResponse* out) {
  return Serve(RpcStats::kReportCalls, &Admission::ReportCalls, context, in, out);
}

Service::Reactor* Service::Drain(Context* context, const v1::DrainRequest* in,
                                 v1::DrainResponse* out) {
  return Serve(RpcStats::kDrain, &Admission::Drain, context, in, out);
}

Service::Reactor* Service::Resume(Context* context, const v1::ResumeRequest* in,
                                  v1::ResumeResponse* out) {
  return Serve(RpcStats::kResume, &Admission::Resume, context, in, out);
}

}  // namespace launchgate
