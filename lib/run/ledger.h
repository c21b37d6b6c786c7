// What all of a job's processes did, in bounded memory.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "absl/container/inlined_vector.h"
#include "lib/run/audit.h"
#include "lib/run/code_store.h"

namespace launchgate {

class Ledger {
 public:
  // The counts that a repeat of a call adds to. They live as long as the ledger.
  using Counts = absl::InlinedVector<uint64_t*, 4>;
  using Listener = std::function<void(const v1::TracedCall&)>;

  struct Listeners {
    // Gets the failures that the user should see at once: a few for each kernel and cause.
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
    // By Agreement.
    std::array<uint64_t, 3> agreements{};
  };

  explicit Ledger(Listeners listeners) : listeners_(std::move(listeners)) {}

  CodeStore& codes() { return codes_; }
  Totals& totals() { return totals_; }

  // The one entry for this model.
  const TracedGpu* AddGpu(TracedGpu gpu);
  std::shared_ptr<TracedKernel> FindKernel(const std::shared_ptr<Code>& code, const TracedGpu* gpu,
                                           const std::string& name);

  // Judges a call if it is new, and gives its counts. The caller adds to them.
  Counts Add(const Call& call);
  // The counts of launches like this call's but for their shapes.
  Counts CountsOfKernel(const Call& call);
  // Keeps and explains a failure that the job may have died of, whatever the bounds.
  void MarkFatal(const Call& call);

  void AddJit(const v1::CodeSource& source, uint64_t new_ptx_bytes, uint64_t nanoseconds);
  void AddStaticRuntime(const std::string& path) { static_runtimes_.insert(path); }
  // Says why the ledger is not whole.
  void AddGap(std::string why) { gaps_.insert(std::move(why)); }

  // In the order of their first use.
  const std::vector<std::shared_ptr<TracedKernel>>& kernels() const { return kernel_list_; }
  const std::set<std::string>& gaps() const { return gaps_; }
  // Adds the totals, the failures, the disagreements, the JIT's work and what was not seen.
  void WriteTo(v1::RunReport* report) const;

 private:
  struct Finding {
    v1::TracedCall call;
    uint64_t count = 0;
    bool is_explained = false;
  };

  // Null if it is neither a failure nor a disagreement, or there is no room for it.
  Finding* Judge(const Call& call, const TracedLaunch& launch, const std::string& key, bool is_new);
  bool ShouldExplain(const v1::TracedCall& call);

  const Listeners listeners_;
  // Before all that holds code.
  CodeStore codes_;
  Auditor auditor_;
  Totals totals_;
  std::deque<TracedGpu> gpus_;
  std::map<std::tuple<const Code*, const TracedGpu*, std::string>, std::shared_ptr<TracedKernel>>
      kernels_;
  std::vector<std::shared_ptr<TracedKernel>> kernel_list_;
  size_t kept_launches_ = 0;
  std::deque<Finding> findings_;
  // By the kernel and the call.
  std::map<std::string, Finding*> findings_by_key_;
  // How many failures of each kernel and cause have been explained.
  std::map<std::string, int> explained_;
  std::map<std::pair<std::string, bool>, v1::JitWork> jit_;
  std::set<std::string> static_runtimes_;
  std::set<std::string> gaps_;
};

}  // namespace launchgate
