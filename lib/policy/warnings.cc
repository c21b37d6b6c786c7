#include "lib/policy/warnings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/policy/fixes.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using absl::StrCat;

// Room for a job's own context. The daemon cannot tell whether the job has made one yet.
constexpr uint64_t kContextBytes = uint64_t{1} << 30;
constexpr uint64_t kLargeReservationBytes = uint64_t{1} << 30;

std::string StubMessage(const AssessedLaunch& assessed, std::string_view image) {
  const v1::Stub stub = assessed.resolved.facts.stub();
  const std::string& best_target = assessed.resolved.device.caps().derived().ptx_target();
  const bool crashes = stub == v1::STUB_ASSERTS || stub == v1::STUB_TRAPS;
  return StrCat("the kernel is a stub: in the ", image, " image it only ", StubVerb(stub),
                " and ignores its parameters, so the launch ",
                crashes ? "fails as it runs" : "does no work",
                ". An __CUDA_ARCH__ guard has likely cut its code out: ",
                image != best_target ? StrCat(RebuildWith(best_target), "; if it is still a stub, ")
                                     : "it was built for this very GPU, so ",
                "its source needs another GPU, and this path must be turned off here");
}

}  // namespace

void WriteWarnings(const AssessedLaunch& assessed, v1::Verdict* verdict) {
  const v1::KernelFacts& facts = assessed.resolved.facts;
  const Assessment& a = assessed.assessment;
  if (a.stub)
    AddWarning(v1::HAZARD_STUB, StubMessage(assessed, ChosenTarget(assessed.resolved.module)),
               verdict);
  if (a.grid_sync_fails) {
    AddWarning(v1::HAZARD_GRID_SYNC,
               "the kernel calls grid.sync() and the launch is not cooperative, so it ends in "
               "CUDA_ERROR_LAUNCH_FAILED if it reaches that call: launch it with "
               "cudaLaunchCooperativeKernel, and set cooperative",
               verdict);
  }
  if (const uint64_t spills = verdict->envelope().spill_bytes(); spills != 0) {
    AddWarning(v1::HAZARD_SPILLS, StrCat("the kernel spills ", spills, " bytes to local memory"),
               verdict);
  }
  if (facts.unbounded_stack()) {
    AddWarning(v1::HAZARD_UNBOUNDED_STACK,
               "the kernel's stack has no bound, and the local bytes leave it out: the job must "
               "set CU_LIMIT_STACK_SIZE for its depth",
               verdict);
  }
  const uint64_t required = verdict->residency().required_bytes();
  if (a.local_bytes >= kLargeReservationBytes && required <= a.available_bytes) {
    AddWarning(v1::HAZARD_LOCAL_MEMORY,
               StrCat("the first launch reserves ", HumanBytes(a.local_bytes),
                      " of local memory, whatever the grid"),
               verdict);
  }
  if (required <= a.available_bytes && a.available_bytes - required < kContextBytes) {
    AddWarning(v1::HAZARD_MEMORY_TIGHT,
               StrCat("only ", HumanBytes(a.available_bytes - required),
                      " are left, and a job that has no context yet needs about 0.5 GiB for one"),
               verdict);
  }
  if (a.block != assessed.launch.block) {
    AddWarning(
        v1::HAZARD_BLOCK_REPLACED,
        StrCat("the driver puts the required block ", ShapeText(a.block), " in place of [1, 1, 1]"),
        verdict);
  }
  const v1::CudaDeviceCaps& caps = assessed.resolved.device.caps();
  if (caps.compute_mode() == v1::COMPUTE_MODE_EXCLUSIVE_PROCESS && !caps.mps()) {
    AddWarning(v1::HAZARD_EXCLUSIVE_PROCESS,
               "the GPU is in exclusive-process mode: only one process at a time can use it",
               verdict);
  }
}

void WriteBriefWarnings(const Assessment& assessment, v1::Verdict* verdict) {
  if (assessment.stub) AddWarning(v1::HAZARD_STUB, "", verdict);
  if (assessment.grid_sync_fails) AddWarning(v1::HAZARD_GRID_SYNC, "", verdict);
}

void AddWarning(v1::Hazard code, std::string message, v1::Verdict* verdict) {
  v1::Warning* warning = verdict->add_warnings();
  warning->set_code(code);
  warning->set_message(std::move(message));
}

bool SpoilsLaunch(v1::Hazard code) {
  return code == v1::HAZARD_STUB || code == v1::HAZARD_GRID_SYNC;
}

const v1::Warning* SpoilingWarning(const v1::Verdict& verdict) {
  const auto found = std::ranges::find_if(verdict.warnings(), SpoilsLaunch, &v1::Warning::code);
  return found != verdict.warnings().end() ? &*found : nullptr;
}

std::string_view StubVerb(v1::Stub stub) {
  switch (stub) {
    case v1::STUB_PRINTS:
      return "prints";
    case v1::STUB_ASSERTS:
      return "asserts";
    case v1::STUB_TRAPS:
      return "traps";
    default:
      return "returns";
  }
}

}  // namespace launchgate
