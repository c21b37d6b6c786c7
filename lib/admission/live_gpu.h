#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "lib/admission/byte_store.h"
#include "lib/admission/caller.h"
#include "lib/admission/options.h"
#include "lib/admission/stats.h"
#include "lib/admission/turn_queue.h"
#include "lib/base/mutex.h"
#include "lib/worker/process.h"

namespace launchgate {

// One GPU's device worker, and the thread that polls its health and free memory. Thread-safe.
class LiveGpu {
 public:
  // Called with every new reading, never twice at once.
  using Publish = std::function<void(v1::Device)>;

  // `worker` may be null, or a device worker that sees only this GPU.
  LiveGpu(const Options& options, Stats& stats, int ordinal, std::string uuid,
          std::unique_ptr<WorkerProcess> worker);
  ~LiveGpu() { Close(); }

  // Reads the device for the first time. If that fails, it comes back as unhealthy.
  v1::Device Probe();
  // Call it once, after Probe and before any other thread has this object.
  void StartPolling(Publish publish);

  // Waits for its turn at the worker. `bytes` is called only if the worker has not kept the module,
  // and its error is passed on.
  absl::StatusOr<worker::v1::Reply> Confirm(const worker::v1::Confirm& confirm,
                                            const Caller& caller,
                                            absl::FunctionRef<absl::StatusOr<ModuleBytes>()> bytes);

  // Returns once the worker is gone, and nothing more will be published.
  void Close();

 private:
  // Starts `worker` if it is null, and leaves it null if it has died.
  absl::StatusOr<worker::v1::Reply> Call(std::unique_ptr<WorkerProcess>& worker,
                                         const worker::v1::Request& request,
                                         std::string_view module = "");
  void ProbeInTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void Poll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void ReadMemory(std::unique_ptr<WorkerProcess>& reader);
  void PollLoop();

  v1::Device device() const;
  // Changes the device, and publishes it.
  void Update(absl::FunctionRef<void(v1::Device&)> change) ABSL_LOCKS_EXCLUDED(mutex_);
  void SetUnhealthy(const absl::Status& why);

  const Options& options_;
  Stats& stats_;
  const std::string uuid_;
  std::atomic<bool> closed_ = false;
  // Set before any other thread has this object.
  Publish publish_;

  // Held through every call to the worker. Polls go before confirmations.
  TurnQueue turn_ ABSL_ACQUIRED_BEFORE(mutex_);
  std::unique_ptr<WorkerProcess> worker_ ABSL_GUARDED_BY(turn_);
  Clock::time_point next_probe_ ABSL_GUARDED_BY(turn_);

  mutable Mutex mutex_;
  CondVar closing_;
  v1::Device device_ ABSL_GUARDED_BY(mutex_);
  std::thread poller_;
};

}  // namespace launchgate
