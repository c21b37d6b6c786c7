#include "lib/admission/compile_scheduler.h"

#include "absl/log/log.h"
#include "lib/admission/compile_task.h"
#include "lib/base/status.h"
#include "lib/worker/process.h"

namespace launchgate {
namespace {

FactsFuture Ready(SharedFacts facts) {
  std::promise<SharedFacts> promise;
  promise.set_value(std::move(facts));
  return std::make_shared<std::shared_future<SharedFacts>>(promise.get_future());
}

}  // namespace

absl::StatusOr<FactsFuture> CompileScheduler::Compile(const FactsKey& key, ModuleBytes bytes,
                                                      const std::string& uuid,
                                                      const std::string& client) {
  const MutexLock lock(mutex_);
  if (const auto found = pending_.find(key); found != pending_.end()) return found->second.future;
  if (SharedFacts facts = store_.Find(key)) return Ready(std::move(facts));
  if (const absl::Status paused = backoff_.Check(key); !paused.ok()) {
    return Ready(std::make_shared<IndexedFacts>(paused));
  }
  CancelAbandoned();
  WorkerJob job = MakeJob(key, uuid);
  job.id = ++last_job_id_;
  job.client = client;
  job.module = std::move(bytes);
  ABSL_RETURN_IF_ERROR(queue_.Submit(std::move(job)));
  PendingCompile& compile = pending_[key];
  compile.job_id = last_job_id_;
  return compile.future;
}

WorkerJob CompileScheduler::MakeJob(const FactsKey& key, const std::string& uuid) {
  const CompilerId& compiler = key.compiler;
  const bool use_driver = compiler.kind == CompilerId::Kind::kDriver;
  WorkerJob job;
  if (use_driver) {
    job.kind = absl::StrCat(compiler.compute_capability, "/", compiler.version);
    job.uuid = uuid;
  }
  worker::v1::Compile* task = job.request.mutable_compile();
  *task = CompileTask(options_, compiler.compute_capability);
  task->set_use_driver(use_driver);
  task->set_compiler_version(compiler.version);
  job.done = [this, key](absl::StatusOr<worker::v1::Reply> reply, Seconds took) {
    stats_.compiles.Observe(took.count());
    Finish(key, std::move(reply));
  };
  return job;
}

// Callers get a future only under the mutex, so one that nobody holds cannot be taken meanwhile.
void CompileScheduler::CancelAbandoned() {
  absl::erase_if(pending_, [this](const auto& entry) {
    return entry.second.future.use_count() == 1 && queue_.Cancel(entry.second.job_id);
  });
}

void CompileScheduler::Finish(const FactsKey& key, absl::StatusOr<worker::v1::Reply> reply) {
  SharedFacts result;
  if (!reply.ok()) {
    result = std::make_shared<IndexedFacts>(reply.status());
    // The message can quote the module, so only the kind of failure is logged.
    if (const std::string_view kind = stats_.CountWorkerFailure(reply.status()); !kind.empty()) {
      LOG_EVERY_N_SEC(WARNING, 1) << "a compile failed (" << kind << ") on module " << key.digest;
    }
  } else if (reply->cannot_judge()) {
    result = store_.Insert(key, ErrorOf(*reply));
  } else {
    reply->mutable_module()->set_digest(key.digest);
    stats_.disagreements.Add(reply->module().driver_disagreements());
    result = store_.Insert(key, std::move(*reply->mutable_module()));
  }
  const MutexLock lock(mutex_);
  backoff_.Record(key, reply.status());
  pending_.extract(key).mapped().promise.set_value(std::move(result));
}

}  // namespace launchgate
