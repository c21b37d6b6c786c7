// Gives launchgate's verdict on a traced call, and compares it with the driver's result.
#pragma once

#include <memory>

#include "lib/run/kernel.h"
#include "lib/worker/process.h"

namespace launchgate {

enum class Agreement : uint8_t { kAgrees, kDisagrees, kUnknown };

struct Audit {
  // Unknown, rather than admit, if the call failed for a cause that the rules cannot see.
  v1::Verdict verdict;
  Agreement agreement = Agreement::kUnknown;
};

// Returns the launch to judge for `call`: an empty one for a load, or a call with a load error.
v1::Launch LaunchOfCall(const Call& call);

// Returns the full verdict on a launch. `kernel` must have a GPU and figures (see Resolve).
v1::Verdict VerdictOn(const TracedKernel& kernel, const v1::Launch& launch);

// For a failed call of the driver's linker, whose error log may be empty.
v1::Diagnosis DiagnoseLink(std::string_view log);

v1::Evidence EvidenceOf(const TracedKernel& kernel);

class Auditor {
 public:
  // Judges `call`. If its code failed to load, this may also set the kernel's `module`.
  Audit Judge(const Call& call, const v1::Launch& launch);

 private:
  v1::Verdict OnFailedLoad(const Call& call);
  // Analyses `code` in a worker process with the built-in compiler, which opens no GPU.
  absl::StatusOr<v1::ModuleFacts> Analyse(const Code& code, int compute_capability);

  std::unique_ptr<WorkerProcess> worker_;
  // Caches the last analysis, since a job may try many kernel names on one module.
  std::pair<std::shared_ptr<Code>, const TracedGpu*> last_analysed_;
  absl::StatusOr<v1::ModuleFacts> last_analysis_;
};

}  // namespace launchgate
