#pragma once

#include <memory>

#include "launchgate/v1/check.pb.h"
#include "launchgate/v1/requests.pb.h"
#include "lib/admission/call_log.h"
#include "lib/admission/compile_scheduler.h"
#include "lib/admission/confirmer.h"
#include "lib/admission/encoded_message.h"
#include "lib/admission/options.h"
#include "lib/admission/registry.h"
#include "lib/admission/request_modules.h"
#include "lib/admission/verdict_recorder.h"

namespace launchgate {

// The service without its transport, which the daemon and the CLI share. Thread-safe.
// launchgate/v1/service.proto says what each call does and what its errors mean.
class Admission {
 public:
  static absl::StatusOr<std::unique_ptr<Admission>> Start(Options options);
  ~Admission();

#define RPC(name, audience)                                                 \
  absl::Status name(const v1::name##Request& request, const Caller& caller, \
                    v1::name##Response* response);
#include "lib/api/rpcs.inc"

  // AdmitBatch with the response in wire format, which is quicker.
  absl::Status AdmitBatchEncoded(const v1::AdmitBatchRequest& request, const Caller& caller,
                                 EncodedMessage* response);

  const Options& options() const { return options_; }
  Stats& stats() { return stats_; }
  TenantStats& tenants() { return tenants_; }
  // Null where the log is off.
  const DecisionLog* decision_log() const { return decision_log_.get(); }
  CacheUsage cache_usage() const;
  const WorkerPool& pool() const { return pool_; }
  Registry& registry() { return registry_; }

 private:
  explicit Admission(Options options);

  RequestModules Begin(const Caller& caller) {
    return {{options_, stats_, bytes_, facts_, scheduler_, registry_}, caller};
  }
  template <typename Request>
  VerdictRecorder Record(std::string_view method, const Request& request, const Caller& caller) {
    VerdictRecorder::Core core{stats_, tenants_, decision_log_.get()};
    if constexpr (requires { request.part_of_placement(); }) {
      core.records = !request.part_of_placement();
    }
    return {core, method, JobOwner::Of(request, caller, options_)};
  }

  const Options options_;
  Stats stats_;
  TenantStats tenants_{options_.max_tenants};
  std::unique_ptr<DecisionLog> decision_log_;
  CallLog call_log_{stats_};
  ByteStore bytes_;
  FactStore facts_;
  WorkerPool pool_;
  CompileScheduler scheduler_;
  Registry registry_;
  Confirmer confirmer_;
};

}  // namespace launchgate
