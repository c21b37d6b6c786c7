#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/admission/live_gpu.h"
#include "lib/admission/snapshot.h"
#include "lib/worker/pool.h"

namespace launchgate {

// Keeps the snapshot of the node's GPUs, or of the profiles, up to date. Thread-safe.
class Registry {
 public:
  Registry(const Options& options, Stats& stats, WorkerPool& pool)
      : options_(options), stats_(stats), pool_(pool) {}
  ~Registry();

  // Any device that cannot be served is an error that names it.
  absl::Status Start();
  // Fails where a worker that has the driver open does not end. The devices are drained even so.
  absl::Status Drain();
  // Probes the devices again after a drain. On an error they stay drained.
  absl::Status Resume();
  // Publishes a new snapshot if ptxas has been replaced, so that the old one's facts go unused.
  void CheckPtxas();
  // Publishes a snapshot without the readings of free memory whose next poll is long overdue.
  void DropStaleReadings();

  std::shared_ptr<const Snapshot> snapshot() const;

  // The listener is called at once, then with each new snapshot, never twice at once. It must not
  // call into the registry. An empty function removes it.
  void Listen(std::function<void(const Snapshot&)> listener);

 private:
  absl::StatusOr<Snapshot> Probe() ABSL_EXCLUSIVE_LOCKS_REQUIRED(control_mutex_);
  // Publishes the probed devices, and starts polling them.
  void Serve(Snapshot probed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(control_mutex_);
  void CloseGpus() ABSL_EXCLUSIVE_LOCKS_REQUIRED(control_mutex_);
  void OnPoll(size_t index, v1::Device device);
  // Publishes a changed copy of the snapshot.
  void Update(absl::FunctionRef<void(Snapshot&)> change) ABSL_LOCKS_EXCLUDED(update_mutex_);

  const Options& options_;
  Stats& stats_;
  WorkerPool& pool_;

  // Held through a whole drain or resume.
  Mutex control_mutex_ ABSL_ACQUIRED_BEFORE(update_mutex_);
  std::vector<std::shared_ptr<LiveGpu>> gpus_ ABSL_GUARDED_BY(control_mutex_);
  std::vector<v1::Device> profiles_ ABSL_GUARDED_BY(control_mutex_);
  bool drained_ ABSL_GUARDED_BY(control_mutex_) = false;

  // Held through a whole update.
  Mutex update_mutex_ ABSL_ACQUIRED_BEFORE(snapshot_mutex_);
  uint64_t generation_ ABSL_GUARDED_BY(update_mutex_) = 0;
  std::function<void(const Snapshot&)> listener_ ABSL_GUARDED_BY(update_mutex_);

  mutable SharedMutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_ ABSL_GUARDED_BY(snapshot_mutex_) =
      std::make_shared<Snapshot>();
};

}  // namespace launchgate
