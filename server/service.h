#pragma once

#include <functional>
#include <string>

#include "launchgate/v1/service.grpc.pb.h"
#include "lib/admission/admission.h"
#include "lib/worker/quota.h"
#include "server/arena_allocator.h"
#include "server/rpc_stats.h"
#include "server/watch_streams.h"

namespace launchgate {

// Applies each of gRPC's mixins to Base.
template <typename Base, template <typename> class... Mixins>
struct Mixed : Base {};
template <typename Base, template <typename> class First, template <typename> class... Rest>
struct Mixed<Base, First, Rest...> : Mixed<First<Base>, Rest...> {};

using Rpcs = v1::LaunchGateService;
// Like the generated CallbackService, except that AdmitBatch handles bytes. Overriding that one
// method of CallbackService would have gRPC log a notice at every start.
using ServiceBase =
    Mixed<Rpcs::Service, Rpcs::WithCallbackMethod_Ping, Rpcs::WithCallbackMethod_ListDevices,
          Rpcs::WithCallbackMethod_GetDevice, Rpcs::WithCallbackMethod_WatchDevices,
          Rpcs::WithCallbackMethod_Inspect, Rpcs::WithCallbackMethod_Admit,
          Rpcs::WithRawCallbackMethod_AdmitBatch, Rpcs::WithCallbackMethod_Plan,
          Rpcs::WithCallbackMethod_PrepareKernel, Rpcs::WithCallbackMethod_CheckWorkload,
          Rpcs::WithCallbackMethod_ReportCalls, Rpcs::WithCallbackMethod_Drain,
          Rpcs::WithCallbackMethod_Resume>;

// The RPCs over the core. A warm request is answered on gRPC's own thread; one that has to wait for
// a worker gets a thread of its own, within a quota.
class Service final : public ServiceBase {
 public:
  Service(Admission& admission, RpcStats& stats, uint64_t max_waiting, bool for_administrators);
  ~Service() override;

  WatchStreams& watch_streams() { return watch_streams_; }

  using Context = grpc::CallbackServerContext;
  using Reactor = grpc::ServerUnaryReactor;
  Reactor* Ping(Context* context, const v1::PingRequest*, v1::PingResponse*) override;
  Reactor* ListDevices(Context* context, const v1::ListDevicesRequest* in,
                       v1::ListDevicesResponse* out) override;
  Reactor* GetDevice(Context* context, const v1::GetDeviceRequest* in,
                     v1::GetDeviceResponse* out) override;
  Reactor* Inspect(Context* context, const v1::InspectRequest* in,
                   v1::InspectResponse* out) override;
  Reactor* Admit(Context* context, const v1::AdmitRequest* in, v1::AdmitResponse* out) override;
  Reactor* AdmitBatch(Context* context, const grpc::ByteBuffer* in, grpc::ByteBuffer* out) override;
  Reactor* Plan(Context* context, const v1::PlanRequest* in, v1::PlanResponse* out) override;
  Reactor* PrepareKernel(Context* context, const v1::PrepareKernelRequest* in,
                         v1::PrepareKernelResponse* out) override;
  Reactor* CheckWorkload(Context* context, const v1::CheckWorkloadRequest* in,
                         v1::CheckWorkloadResponse* out) override;
  Reactor* ReportCalls(Context* context, const v1::ReportCallsRequest* in,
                       v1::ReportCallsResponse* out) override;
  Reactor* Drain(Context* context, const v1::DrainRequest* in, v1::DrainResponse* out) override;
  Reactor* Resume(Context* context, const v1::ResumeRequest* in, v1::ResumeResponse* out) override;
  grpc::ServerWriteReactor<v1::WatchDevicesResponse>* WatchDevices(
      Context*, const v1::WatchDevicesRequest*) override;

 private:
  template <typename Request, typename Response>
  Reactor* Serve(RpcStats::Method method,
                 absl::Status (Admission::*call)(const Request&, const Caller&, Response*),
                 Context* context, const Request* request, Response* response);
  // `call` may be made twice, the second time on another thread.
  template <typename Call>
  Reactor* Serve(RpcStats::Method method, Context* context,
                 const google::protobuf::MessageLite& request, const Call& call);
  // Runs `work` and then `finish` on a new thread, if the quota has room for the request.
  absl::Status StartThread(const std::string& client, uint64_t bytes,
                           std::function<absl::Status()> work,
                           std::function<void(const absl::Status&)> finish);
  void Finish(RpcStats::Method method, Clock::time_point start, const absl::Status& status,
              Reactor* reactor);

  Admission& admission_;
  RpcStats& stats_;
  const bool for_administrators_;
  ArenaAllocator<v1::AdmitRequest, v1::AdmitResponse> admit_arenas_;

  WatchStreams watch_streams_;

  Mutex mutex_;
  CondVar thread_ended_;
  // Of the requests that have a thread of their own.
  Quota waiting_ ABSL_GUARDED_BY(mutex_);
  uint64_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace launchgate
