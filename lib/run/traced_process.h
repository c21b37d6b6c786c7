// Interprets the records of one process. Handles and counter slots are valid only per process.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/run/ending.h"
#include "lib/run/faults.h"
#include "lib/run/ledger.h"
#include "lib/run/process_start.h"

namespace launchgate {

class TracedProcess {
 public:
  TracedProcess(Ledger& ledger, uint32_t pid, uint64_t connection)
      : ledger_(ledger), pid_(pid), start_(ledger.node()), end_{.connection = connection} {}

  void Take(Message message);
  // `newest_connection` is the highest Message::connection so far.
  void Disconnect(uint64_t newest_connection);
  // Call this after the last message. Adds up the counters, and any problem that no call returned.
  ProcessEnd Finish();

  const ProcessSetup& setup() const { return start_.setup(); }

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

  // The call that a slot of trace::Counters::repeats counts, and the counts that it adds to.
  struct Repeat {
    Call call;
    Ledger::Counts counts;
  };

  void OnDevice(const Message& message);
  void OnLoad(Message& message);
  void OnUnload(uint64_t handle);
  void OnLookup(const Message& message);
  void OnLink(Message& message);
  void OnKernelCall(const Message& message);
  void OnFault(const trace::Record& record);

  Handle Find(uint64_t handle) const;
  void Remember(uint64_t handle, Handle meaning);
  // Notes JIT work and a static CUDA runtime in the ledger, on a module's load and on each look-up.
  void NoteUse(const trace::Record& record, Loaded* loaded);
  // `subject` is the module or kernel that the call is about.
  void AddCall(const trace::Record& record, const Handle& subject = {},
               std::optional<v1::Diagnosis> diagnosis = {});
  void AddFailedStart(std::optional<FailedStart> failure);
  void NoteCountedFailure(const trace::CountedFailure& failure);
  void ReadCounters();
  void AddCounters(const trace::Counters& counters);
  void AddOverflow(const trace::Overflow& overflow, Call call);

  Ledger& ledger_;
  const uint32_t pid_;
  ProcessStart start_;
  bool has_called_driver_ = false;
  std::map<int, Gpu> gpus_;
  absl::flat_hash_map<uint64_t, Handle> handles_;

  // Its `launches` are those of the counters that have been read.
  ProcessEnd end_;
  // Of the counters that have been read.
  RecentLaunches recent_;

  Fd counters_;
  // What each slot of trace::Counters counts, keyed by the slot.
  std::map<uint32_t, Repeat> repeats_;
  std::map<uint32_t, Call> overflows_;
};

}  // namespace launchgate
