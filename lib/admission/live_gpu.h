#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "lib/admission/options.h"
#include "lib/admission/stats.h"
#include "lib/worker/process.h"

namespace launchgate {

// One GPU's device worker, and the thread that keeps asking it how the GPU is. Thread-safe.
class LiveGpu {
 public:
  // Called with every new reading, never twice at once.
  using Publish = std::function<void(v1::Device)>;

  // `worker` may be null, or a device worker that sees only this GPU.
  LiveGpu(const Options& options, Stats& stats, int ordinal, std::string uuid,
          std::unique_ptr<WorkerProcess> worker);
  ~LiveGpu() { Close(); }

  // The first snapshot. Where there is none to be had, the device is unhealthy.
  v1::Device Probe();
  // Once, before any other thread has this object.
  void StartWatching(Publish publish);

  absl::StatusOr<worker::v1::Reply> Confirm(const worker::v1::Confirm& question,
                                            std::string_view module);

  // Returns once the worker is gone, and nothing more will be published.
  void Close();

 private:
  // These need the mutex.
  absl::StatusOr<worker::v1::Reply> Ask(const worker::v1::Request& request,
                                        std::string_view module = "");
  void ProbeLocked();
  void Poll();
  void SetReading(const v1::Device& reading);
  void SetUnhealthy(const absl::Status& why);

  void Watch();

  const Options& options_;
  Stats& stats_;
  std::atomic<bool> closed_ = false;
  std::timed_mutex mutex_;
  std::condition_variable_any wake_;
  std::unique_ptr<WorkerProcess> worker_;
  v1::Device device_;
  Publish publish_;
  Clock::time_point next_poll_;
  Clock::time_point next_probe_;
  std::thread watcher_;
};

}  // namespace launchgate
