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
using ServiceBase = Mixed<Rpcs::Service,
#define RPC(name, audience) Rpcs::WithCallbackMethod_##name,
#define ENCODED_RPC(name, audience) Rpcs::WithRawCallbackMethod_##name,
#include "lib/api/rpcs.inc"
                          Rpcs::WithCallbackMethod_Ping, Rpcs::WithCallbackMethod_WatchDevices>;

// Serves the RPCs from the core. A warm request is answered on gRPC's own thread; a request that
// has to wait for a worker gets a thread of its own, within a quota.
class Service final : public ServiceBase {
 public:
  Service(Admission& admission, RpcStats& stats, uint64_t max_waiting, bool for_administrators);
  ~Service() override;

  WatchStreams& watch_streams() { return watch_streams_; }

  using Context = grpc::CallbackServerContext;
  using Reactor = grpc::ServerUnaryReactor;
  Reactor* Ping(Context* context, const v1::PingRequest*, v1::PingResponse*) override;
#define RPC(name, audience) \
  Reactor* name(Context* context, const v1::name##Request* in, v1::name##Response* out) override;
#define ENCODED_RPC(name, audience) \
  Reactor* name(Context* context, const grpc::ByteBuffer* in, grpc::ByteBuffer* out) override;
#include "lib/api/rpcs.inc"
  grpc::ServerWriteReactor<v1::WatchDevicesResponse>* WatchDevices(
      Context*, const v1::WatchDevicesRequest*) override;

 private:
  // `call` may be made twice, the second time on another thread.
  template <typename Call>
  Reactor* Serve(Rpc::Id rpc, Context* context, const google::protobuf::MessageLite& request,
                 const Call& call);
  // Runs `work` and then `finish` on a new thread, if the quota has room for the request.
  absl::Status StartThread(const std::string& client, uint64_t bytes,
                           std::function<absl::Status()> work,
                           std::function<void(const absl::Status&)> finish);
  void Finish(Rpc::Id rpc, Clock::time_point start, const absl::Status& status, Reactor* reactor);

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
