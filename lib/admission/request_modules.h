#pragma once

#include <string>
#include <vector>

#include "launchgate/v1/requests.pb.h"
#include "lib/admission/caller.h"
#include "lib/admission/compile_scheduler.h"
#include "lib/admission/registry.h"

namespace launchgate {

// Fails for a kernel's name that is over the limit.
absl::Status CheckKernelName(const Options& options, std::string_view kernel);

// Fetches the facts of one request's modules, and holds them so that no eviction affects it.
// Call Add for each module, then Want for each device that it is needed on, then Fetch. After
// that, several threads may use it at once.
class RequestModules {
 public:
  // The parts of the core that a request uses.
  struct Core {
    const Options& options;
    Stats& stats;
    ByteStore& bytes;
    const FactStore& facts;
    CompileScheduler& scheduler;
    const Registry& registry;
  };

  RequestModules(const Core& core, const Caller& caller)
      : core_(core), caller_(caller), snapshot_(core.registry.snapshot()) {}

  const Options& options() const { return core_.options; }
  const Caller& caller() const { return caller_; }
  const Snapshot& snapshot() const { return *snapshot_; }

  // `module` must outlive this. A module that is refused still takes its index.
  absl::Status Add(const v1::Module& module);
  // Fails for a module that Add refused.
  absl::Status Want(size_t module, size_t device);
  absl::Status Fetch();

  const std::string& digest(size_t module) const { return modules_[module].digest; }
  // An error is the reason for an unknown verdict.
  const FactsOrError& facts(size_t module, size_t device) const {
    return facts_.at({module, device})->facts;
  }
  const KernelIndex& kernels(size_t module, size_t device) const {
    return facts_.at({module, device})->kernels;
  }
  // Fails where the module's image for the device is over the limit. The request is then at fault,
  // so it gets an error and not an unknown verdict.
  absl::Status CheckImageLimit(size_t module, size_t device) const;
  // A module's bytes. NOT_FOUND where the caller has to send them.
  absl::StatusOr<ModuleBytes> Bytes(size_t module);

 private:
  struct Entry {
    absl::Status status;
    std::string digest;
    // The module's bytes in the request; null where it gave only the digest.
    const std::string* sent = nullptr;
    ModuleBytes bytes;
  };
  using ModuleAndDevice = std::pair<size_t, size_t>;

  absl::Status Read(const v1::Module& module, Entry* entry) const;
  FactsKey KeyOf(size_t module, size_t device) const;
  // Waits for the bytes that other callers were told to send. NOT_FOUND for the rest.
  absl::Status GetMissingBytes();
  Seconds UploadPatience() const;
  absl::Status CompileMisses();
  void RefreshSnapshot();

  const Core core_;
  const Caller& caller_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Entry> modules_;
  // Guards the entries' `bytes` once Fetch has returned.
  Mutex bytes_mutex_;
  absl::flat_hash_map<ModuleAndDevice, SharedFacts> facts_;
  std::vector<ModuleAndDevice> misses_;
  uint64_t hits_ = 0;
};

}  // namespace launchgate
