// Accumulates the calls of all of a job's processes, in bounded memory.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "absl/container/inlined_vector.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/run/audit.h"
#include "lib/run/code_store.h"
#include "lib/run/node.h"

namespace launchgate {

class Ledger {
 public:
  // The counts that a repeat of a call adds to. The pointers are valid while the ledger lives.
  using Counts = absl::InlinedVector<uint64_t*, 4>;
  using Listener = std::function<void(const v1::TracedCall&)>;

  struct Listeners {
    // Gets the failures that the user should see at once: a few for each kernel and cause. A
    // failure to start is never among them, since it is routine in a job that can do without a GPU.
    Listener explain;
    // Gets each distinct failure and disagreement that is kept.
    Listener log;
  };

  struct Totals {
    uint64_t loads = 0;
    uint64_t launches = 0;
    uint64_t graph_nodes = 0;
    uint64_t graph_launches = 0;
    uint64_t failed_calls = 0;
    uint64_t not_compared = 0;
    uint32_t processes = 0;
    // Counts of verdicts, indexed by Agreement.
    std::array<uint64_t, 3> agreements{};
  };

  explicit Ledger(Listeners listeners) : listeners_(std::move(listeners)) {}

  CodeStore& codes() { return codes_; }
  Node& node() { return node_; }
  Totals& totals() { return totals_; }

  // Returns the ledger's entry for this model of GPU, and adds one if the model is new.
  const TracedGpu* AddGpu(TracedGpu gpu);
  std::shared_ptr<TracedKernel> FindKernel(const std::shared_ptr<Code>& code, const TracedGpu* gpu,
                                           const std::string& name);

  // Judges `call` if it is new. Returns the counts that the caller must increment for it.
  Counts Add(const Call& call);
  // Returns the counts that `call` adds to whatever its shape: the job's totals and its kernel's.
  Counts CountsOfKernel(const Call& call);
  // Keeps and explains a failure that may have ended the job, even past the ledger's size limits.
  void MarkFatal(const Call& call);

  void AddJit(const v1::CodeSource& source, uint64_t new_ptx_bytes, uint64_t nanoseconds);
  void AddStaticRuntime(const std::string& path) { static_runtimes_.insert(path); }
  // Keeps the compilers among a process's files.
  void AddLoadedFiles(const std::set<std::string>& files);
  // Notes a reason why some of the job's calls are missing from the ledger.
  void AddGap(std::string why) { gaps_.insert(std::move(why)); }

  // The kept kernels, in the order of their first use.
  const std::vector<std::shared_ptr<TracedKernel>>& kernels() const { return kernel_list_; }
  const std::deque<TracedGpu>& gpus() const { return gpus_; }
  const std::set<std::string>& compilers() const { return compilers_; }
  const std::set<std::string>& gaps() const { return gaps_; }
  // Adds the totals, the failures, the disagreements, the JIT's work and what was not seen.
  void WriteTo(v1::RunReport* report) const;

 private:
  struct Finding {
    v1::TracedCall call;
    uint64_t count = 0;
    bool is_explained = false;
  };

  // Returns the call's finding; null if it neither failed nor disagreed, or there is no room.
  Finding* Judge(const Call& call, const TracedLaunch& launch, const std::string& key, bool is_new);
  bool ShouldExplain(const v1::TracedCall& call);

  const Listeners listeners_;
  // Declared before the members that hold a Code, so that it outlives them.
  CodeStore codes_;
  Auditor auditor_;
  Node node_;
  Totals totals_;
  std::deque<TracedGpu> gpus_;
  std::map<std::tuple<const Code*, const TracedGpu*, std::string>, std::shared_ptr<TracedKernel>>
      kernels_;
  std::vector<std::shared_ptr<TracedKernel>> kernel_list_;
  size_t kept_launches_ = 0;
  std::deque<Finding> findings_;
  // Points into `findings_`. Keyed by the kernel and the distinct call.
  std::map<std::string, Finding*> findings_by_key_;
  // How many failures of each kernel and cause have been explained.
  std::map<std::string, int> explained_;
  std::map<std::pair<std::string, bool>, v1::JitWork> jit_;
  std::set<std::string> static_runtimes_;
  std::set<std::string> compilers_;
  std::set<std::string> gaps_;
};

// Adds the report's `kernels`, and the successful launches that do no work (`hazards`), are near a
// limit (`near_limits`) or are worth tuning (`inefficient`).
void FindRisks(const Ledger& ledger, v1::RunReport* report);

// Returns the parts and kernels that a job used, with their distinct launches and no code. Each gap
// in the trace becomes a part with an error, so that no check admits a partly seen job. Fails if
// the job used no kernel.
absl::StatusOr<v1::Workload> MakeRecording(const Ledger& ledger);

}  // namespace launchgate
