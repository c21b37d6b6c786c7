#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "lib/admission/live_gpu.h"
#include "lib/worker/pool.h"

namespace launchgate {

// The devices at one moment. Immutable.
struct Snapshot {
  struct Entry {
    v1::Device device;
    // ModuleCache::TargetOf(device)
    std::string target;
    // Null for a profile, and while drained.
    std::shared_ptr<LiveGpu> gpu;
  };
  using Indices = absl::InlinedVector<size_t, 8>;

  // By UUID, ordinal or profile name, or "all"; the first for an empty name.
  absl::StatusOr<Indices> Select(std::string_view name) const;

  std::vector<Entry> entries;
};

// Keeps the snapshot of the node's GPUs, or of the profiles, up to date. Thread-safe.
class Registry {
 public:
  Registry(const Options& options, Stats& stats, WorkerPool& pool)
      : options_(options), stats_(stats), pool_(pool) {}
  ~Registry();

  // Any device that cannot be served is an error that names it.
  absl::Status Start();
  void Drain();
  // Stays drained on an error.
  absl::Status Resume();

  std::shared_ptr<const Snapshot> snapshot() const;

  // The listener is called at once, then with each new snapshot, never twice at once. It must not
  // call back. An empty one ends that.
  void Listen(std::function<void(const Snapshot&)> listener);

 private:
  absl::StatusOr<Snapshot> Probe();
  void Serve(Snapshot probed);
  // Publishes a changed copy of the snapshot.
  void Update(const std::function<void(Snapshot&)>& change);
  void CloseGpus();

  const Options& options_;
  Stats& stats_;
  WorkerPool& pool_;

  // Held through a whole drain or resume.
  std::mutex control_;
  std::vector<std::shared_ptr<LiveGpu>> gpus_;
  std::vector<v1::Device> profiles_;
  bool drained_ = false;

  // Held through a whole update.
  std::mutex update_;
  uint64_t generation_ = 0;
  std::function<void(const Snapshot&)> listener_;

  mutable std::shared_mutex swap_;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace launchgate
