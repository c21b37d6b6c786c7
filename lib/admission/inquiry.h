#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "launchgate/v1/requests.pb.h"
#include "lib/admission/module_cache.h"
#include "lib/admission/registry.h"

namespace launchgate {

struct Caller {
  // If false, a request that would wait for a worker gives WouldWait() instead, having done
  // nothing.
  bool may_wait = true;
  // Whose share of the queue it takes.
  std::string client;
  // Whether the answer is no longer wanted. May be empty.
  std::function<bool()> gone;
};

absl::Status WouldWait();
bool IsWouldWait(const absl::Status& status);

// One request's view of its modules: what it holds here, no eviction can take from it.
class Inquiry {
 public:
  Inquiry(const Options& options, ModuleCache& cache, Stats& stats, const Caller& caller,
          const Registry& registry)
      : options_(options),
        cache_(cache),
        stats_(stats),
        caller_(caller),
        registry_(registry),
        snapshot_(registry.snapshot()) {}

  const Caller& caller() const { return caller_; }
  const Snapshot& snapshot() const { return *snapshot_; }

  // First add the modules, which must outlive this, then say which devices each is wanted on, then
  // fetch. After that the rest may be called.
  absl::Status Add(const v1::Module& module);
  void Want(size_t module, size_t device);
  absl::Status Fetch();

  const std::string& digest(size_t module) const { return modules_[module].digest; }
  // An error is the reason for an unknown verdict.
  const FactsOrFault& facts(size_t module, size_t device) const {
    return facts_.at({module, device});
  }
  // NOT_FOUND where the caller has to send them.
  absl::StatusOr<std::shared_ptr<const std::string>> Bytes(size_t module);

 private:
  struct Source {
    std::string digest;
    const std::string* sent = nullptr;
    std::shared_ptr<const std::string> bytes;
  };
  using Pair = std::pair<size_t, size_t>;

  absl::Status CompileAll();
  void CatchUp();
  absl::Status Await(const Pair& pair, const Ticket& result);

  const Options& options_;
  ModuleCache& cache_;
  Stats& stats_;
  const Caller& caller_;
  const Registry& registry_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Source> modules_;
  absl::flat_hash_map<Pair, FactsOrFault> facts_;
  std::vector<Pair> cold_;
  uint64_t hits_ = 0;
};

}  // namespace launchgate
