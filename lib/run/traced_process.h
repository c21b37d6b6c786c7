// Interprets the records of one process. Handles and counter slots are valid only per process.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/run/ledger.h"
#include "lib/run/receiver.h"

namespace launchgate {

class TracedProcess {
 public:
  TracedProcess(Ledger& ledger, uint32_t pid) : ledger_(ledger), pid_(pid) {}

  void Take(Message message);
  // Call this after the last message. Adds up the counters, and returns the last call that failed.
  std::optional<Call> Finish();

 private:
  // A module or a library that the process has loaded.
  struct Loaded {
    std::shared_ptr<Code> code;
    bool through_runtime = false;
    // The module's or library's handle, then those looked up in it. An unload invalidates them all.
    std::vector<uint64_t> handles;
    // A library's load time, held until its first look-up, since the JIT runs only then.
    uint64_t load_nanoseconds = 0;
    bool jit_is_counted = false;
  };

  struct Handle {
    std::shared_ptr<Loaded> loaded;
    // The kernel's name. Empty for a module or a library.
    std::string name;
  };

  struct Gpu {
    const TracedGpu* model = nullptr;
    std::string uuid;
  };

  void OnDevice(const Message& message);
  void OnLoad(Message& message);
  void OnUnload(uint64_t handle);
  void OnLookup(const Message& message);
  void OnKernelCall(const Message& message);

  Handle Find(uint64_t handle) const;
  // Notes JIT work and a static CUDA runtime in the ledger, on a module's load and on each look-up.
  void NoteUse(const trace::Record& record, Loaded* loaded);
  void AddCall(const trace::Record& record, const std::shared_ptr<Code>& code,
               const std::string& name);
  void ReadCounters();
  void AddOverflow(const trace::Overflow& overflow, Call call);

  Ledger& ledger_;
  const uint32_t pid_;
  std::map<int, Gpu> gpus_;
  absl::flat_hash_map<uint64_t, Handle> handles_;
  std::optional<Call> last_failure_;

  Fd counters_;
  // What each slot of trace::Counters counts, keyed by the slot.
  std::map<uint32_t, Ledger::Counts> repeats_;
  std::map<uint32_t, Call> failed_repeats_;
  std::map<uint32_t, Call> overflows_;
};

}  // namespace launchgate
