#include "lib/worker/pool.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "lib/base/status.h"

namespace launchgate {

WorkerPool::WorkerPool(Options options)
    : options_(std::move(options)),
      quota_(v1::LIMIT_QUEUE_JOBS, options_.max_jobs, options_.max_bytes) {
  // If a thread cannot start, the destructor does not run, and the others must still end.
  absl::Cleanup stop = [this] { Stop(); };
  for (int i = 0; i < options_.workers; ++i) threads_.emplace_back([this] { ThreadLoop(); });
  std::move(stop).Cancel();
}

void WorkerPool::Stop() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  job_added_.notify_all();
  threads_.clear();
}

absl::Status WorkerPool::Submit(WorkerJob job) {
  const MutexLock lock(mutex_);
  ABSL_RETURN_IF_ERROR(quota_.Acquire(job.client, job.module->size()));
  queue_.push_back(std::move(job));
  job_added_.notify_one();
  return absl::OkStatus();
}

bool WorkerPool::Cancel(uint64_t id) {
  const MutexLock lock(mutex_);
  const auto job = std::ranges::find(queue_, id, &WorkerJob::id);
  if (job == queue_.end()) return false;
  quota_.Release(job->client, job->module->size());
  queue_.erase(job);
  return true;
}

void WorkerPool::AllowDriver(bool allowed) {
  driver_allowed_ = allowed;
  if (allowed) return;
  RetireDriverWorkers();
  const MutexLock lock(mutex_);
  while (driver_users_ != 0) driver_released_.wait(mutex_);
}

void WorkerPool::RetireDriverWorkers() {
  const MutexLock lock(mutex_);
  ++retirements_;
  StopIdleWorkers([](const Worker& worker) { return worker.has_driver; });
}

uint64_t WorkerPool::workers() const {
  const MutexLock lock(mutex_);
  return idle_.size() + running_.size();
}

uint64_t WorkerPool::jobs() const {
  const MutexLock lock(mutex_);
  return quota_.count();
}

void WorkerPool::StopIdleWorkers(absl::FunctionRef<bool(const Worker&)> which) {
  std::list<Worker> leaving;
  for (auto worker = idle_.begin(); worker != idle_.end();) {
    const auto current = worker++;
    if (which(*current)) leaving.splice(leaving.end(), idle_, current);
  }
  ++driver_users_;
  mutex_.unlock();
  leaving.clear();
  mutex_.lock();
  --driver_users_;
  driver_released_.notify_all();
}

void WorkerPool::ThreadLoop() {
  const MutexLock lock(mutex_);
  while (!stopping_ || !queue_.empty()) {
    if (!queue_.empty()) {
      RunNextJob();
    } else if (idle_.empty()) {
      job_added_.wait(mutex_);
    } else if (const Clock::time_point expiry = idle_.front().expiry; Clock::now() < expiry) {
      job_added_.wait_until(mutex_, expiry);
    } else {
      StopIdleWorkers([expiry](const Worker& worker) { return worker.expiry <= expiry; });
    }
  }
}

// The oldest job of the client that has the fewest running.
WorkerJob WorkerPool::TakeNextJob() {
  const auto running_for_client = [this](const WorkerJob& job) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return std::ranges::count(running_, job.client);
  };
  const auto next = std::ranges::min_element(queue_, {}, running_for_client);
  WorkerJob job = std::move(*next);
  queue_.erase(next);
  running_.push_back(job.client);
  return job;
}

// The latest worker of this kind. Failing that, in a full pool, the oldest of any kind, which is
// then replaced. Otherwise a worker with no process yet.
WorkerPool::Worker WorkerPool::TakeIdleWorker(const std::string& kind) {
  const auto match = std::ranges::find(idle_.rbegin(), idle_.rend(), kind, &Worker::kind);
  const bool full = std::cmp_greater(idle_.size() + running_.size(), options_.workers);
  if (match == idle_.rend() && !full) return {};
  const auto taken = match != idle_.rend() ? std::prev(match.base()) : idle_.begin();
  Worker worker = std::move(*taken);
  idle_.erase(taken);
  return worker;
}

void WorkerPool::RunNextJob() {
  const WorkerJob job = TakeNextJob();
  Worker worker = TakeIdleWorker(job.kind);
  const int uses_driver = worker.has_driver || !job.uuid.empty() ? 1 : 0;
  driver_users_ += uses_driver;
  const uint64_t retirements = retirements_;
  mutex_.unlock();

  const Clock::time_point start = Clock::now();
  absl::StatusOr<worker::v1::Reply> reply = Run(job, worker);
  const Seconds took = Clock::now() - start;
  // After a fault, the worker's state may be bad enough to change its next answer.
  if (!reply.ok()) worker.process.reset();

  mutex_.lock();
  if (worker.has_driver && retirements != retirements_) {
    mutex_.unlock();
    worker.process.reset();
    mutex_.lock();
  } else if (worker.process != nullptr) {
    worker.expiry = After(options_.idle);
    idle_.push_back(std::move(worker));
  }
  running_.erase(std::ranges::find(running_, job.client));
  quota_.Release(job.client, job.module->size());
  driver_users_ -= uses_driver;
  driver_released_.notify_all();
  mutex_.unlock();
  job.done(std::move(reply), took);
  mutex_.lock();
}

absl::StatusOr<worker::v1::Reply> WorkerPool::Run(const WorkerJob& job, Worker& worker) {
  const auto cancelled = [&] { return stopping_ || (!job.uuid.empty() && !driver_allowed_); };
  if (cancelled()) return absl::CancelledError("the daemon is drained or stopping");
  if (worker.process == nullptr || worker.kind != job.kind || !worker.process->alive()) {
    worker = {nullptr, job.kind, !job.uuid.empty(), {}};
    ABSL_ASSIGN_OR_RETURN(worker.process,
                          WorkerProcess::Start(options_.program, "compiler", job.uuid));
  }
  return worker.process->Call(
      job.request, *job.module,
      {options_.timeout, "--compile-timeout-seconds", options_.max_resident_bytes, cancelled});
}

}  // namespace launchgate
