// Gives our verdict on a traced call, and holds it against the driver's result.
#pragma once

#include <memory>

#include "lib/run/kernel.h"
#include "lib/worker/process.h"

namespace launchgate {

enum class Agreement : uint8_t { kAgrees, kDisagrees, kUnknown };

struct Audit {
  // It is never an admit for a failure whose cause the rules cannot see.
  v1::Verdict verdict;
  Agreement agreement = Agreement::kUnknown;
};

// What the call asked of its kernel. A load asks nothing.
v1::Launch LaunchOfCall(const Call& call);

// The full verdict on a launch of a kernel that has figures.
v1::Verdict VerdictOn(const TracedKernel& kernel, const v1::Launch& launch);

v1::Evidence EvidenceOf(const TracedKernel& kernel);

class Auditor {
 public:
  // For a call that failed to load its code, it also sets the kernel's `module`.
  Audit Judge(const Call& call, const v1::Launch& launch);

 private:
  v1::Verdict OnFailedLoad(const Call& call);
  // In a worker with the built-in compiler, which opens no GPU.
  absl::StatusOr<v1::ModuleFacts> Analyse(const Code& code, int compute_capability);

  std::unique_ptr<WorkerProcess> worker_;
  // A job that tries many names tries them on one module.
  std::pair<std::shared_ptr<Code>, const TracedGpu*> last_analysed_;
  absl::StatusOr<v1::ModuleFacts> last_analysis_;
};

}  // namespace launchgate
