#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <string>

#include "lib/admission/backoff.h"
#include "lib/admission/clock_cache.h"
#include "lib/admission/options.h"
#include "lib/admission/stats.h"
#include "lib/worker/pool.h"

namespace launchgate {

// An error is why the compiler gave no answer.
using FactsOrFault = absl::StatusOr<std::shared_ptr<const v1::ModuleFacts>>;

// A compile's result. To hold it is to wait for it.
using Ticket = std::shared_ptr<const std::shared_future<FactsOrFault>>;

// Modules' facts by digest and target, and the compiles that make them. Thread-safe.
class ModuleCache {
 public:
  ModuleCache(const Options& options, Stats& stats);

  // Devices with equal targets share facts: it holds the compiler and its build.
  static std::string TargetOf(const v1::Device& device);

  std::shared_ptr<const v1::ModuleFacts> Find(std::string_view digest,
                                              std::string_view target) const;

  // The bytes of recent modules are kept too, for other targets and for confirmations.
  std::shared_ptr<const std::string> FindBytes(std::string_view digest) const {
    return bytes_.Find(digest);
  }
  std::shared_ptr<const std::string> KeepBytes(const std::string& digest, std::string_view bytes);

  // Starts a compile, or joins the one under way; once begun, it runs to its end whoever still
  // waits. Queued ones that nobody waits for are dropped. Fails where the queue has no room.
  absl::StatusOr<Ticket> Compile(const std::string& digest,
                                 std::shared_ptr<const std::string> bytes, const v1::Device& device,
                                 const std::string& client);

  ClockCache<v1::ModuleFacts>::Use use() const;
  WorkerPool& pool() { return pool_; }

 private:
  void Finish(const std::string& key, const std::string& digest,
              absl::StatusOr<worker::v1::Reply> reply);

  struct Flight {
    std::promise<FactsOrFault> promise;
    Ticket result = std::make_shared<std::shared_future<FactsOrFault>>(promise.get_future());
  };

  const Options& options_;
  Stats& stats_;
  ClockCache<v1::ModuleFacts> facts_;
  ClockCache<std::string> bytes_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, Flight> flights_;
  Backoff backoff_;
  // Last, since its threads call back until it is gone.
  WorkerPool pool_;
};

}  // namespace launchgate
