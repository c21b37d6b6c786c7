#include "lib/check/host_code.h"

#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/processor.h"
#include "lib/base/text.h"
#include "lib/check/driver_calls.h"
#include "lib/check/driver_need.h"
#include "lib/check/remedies.h"
#include "lib/check/roles.h"
#include "lib/policy/fixes.h"
#include "lib/policy/plan.h"

namespace launchgate {
namespace {

using absl::StrCat;

// The gap of code from a CUDA release, if the driver does not load such code. `what` says what is
// from that release.
std::optional<v1::Gap> FindReleaseGap(v1::GapKind kind, int cuda, std::string_view what,
                                      DeviceRules& rules) {
  v1::ModuleFacts module;
  module.set_toolkit_version(VersionText(cuda));
  const v1::Verdict& load = rules.Load(module);
  if (load.decision() != v1::DECISION_REJECT) return std::nullopt;
  v1::Gap gap;
  gap.set_kind(v1::GAP_KIND_LOAD);
  gap.set_driver_error(load.driver_error());
  v1::Violation& violation = *gap.mutable_violation() = load.violations(0);
  if (violation.code() == v1::CODE_DRIVER_VERSION && violation.limit() == cuda / 10 * 10) {
    gap.set_kind(kind);
    violation.set_message(
        StrCat(what, ", and the driver is for CUDA ", VersionText(violation.requested())));
  }
  return gap;
}

// A runtime needs the same driver as a cubin of the runtime's release.
std::optional<v1::Gap> FindRuntimeGap(const v1::Part& part, DeviceRules& rules) {
  return FindReleaseGap(v1::GAP_KIND_LOAD, NeedOfRuntime(part).cuda,
                        StrCat("links the runtime of CUDA ", part.cuda_runtime()), rules);
}

std::optional<v1::Gap> FindDriverCallGap(const v1::Part& part, const DeviceRules& rules) {
  if (rules.driver() == 0) return std::nullopt;
  const DriverCall call = NewestDriverCall(part);
  if (call.cuda <= rules.driver()) return std::nullopt;
  v1::Gap gap;
  v1::Violation& violation = *gap.mutable_violation();
  const std::string imports =
      StrCat("imports ", call.symbol, ", which came with ", DriverName(call.cuda));
  if (rules.driver_may_be_newer()) {
    gap.set_kind(v1::GAP_KIND_NOT_KNOWN);
    violation.set_message(imports + ", and the driver's number does not settle its CUDA release");
    return gap;
  }
  gap.set_kind(v1::GAP_KIND_LOAD);
  violation.set_code(v1::CODE_DRIVER_VERSION);
  violation.set_requested(rules.driver());
  violation.set_limit(call.cuda);
  violation.set_message(
      StrCat(imports, ", and the driver is for CUDA ", VersionText(rules.driver())));
  violation.set_fix(StrCat("rebuild with CUDA ", VersionText(rules.driver()), ", or ",
                           UseNewerDriver(call.cuda)));
  return gap;
}

}  // namespace

std::optional<v1::Gap> FindCompilerGap(const RunTimeCompiler& compiler, DeviceRules& rules) {
  const v1::GapRemedy remedy = RemedyForToolkit(compiler.cuda, CapabilityOf(rules.device().caps()));
  // XLA drops no GPU, and its own kernels tell whether the driver is new enough.
  if (compiler.kind == CompilerKind::kXla && remedy != v1::GAP_REMEDY_NEWER_TOOLKIT)
    return std::nullopt;
  if (remedy != v1::GAP_REMEDY_UNSPECIFIED) {
    v1::Gap gap;
    gap.set_kind(v1::GAP_KIND_COMPILER);
    gap.set_remedy(remedy);
    gap.mutable_violation()->set_code(v1::CODE_NO_IMAGE);
    return gap;
  }
  return FindReleaseGap(
      v1::GAP_KIND_COMPILER, compiler.cuda,
      StrCat(CompilerName(compiler.kind), " is from CUDA ", VersionText(compiler.cuda)), rules);
}

const std::string& HostProcessor(const v1::CheckOptions& options, const v1::Device& device) {
  return options.processor().empty() ? device.processor() : options.processor();
}

std::optional<v1::Gap> FindHostGap(const v1::Part& part, std::string_view processor,
                                   DeviceRules& rules) {
  const std::string& built_for = part.processor();
  v1::Gap gap;
  v1::Violation& violation = *gap.mutable_violation();
  if (!built_for.empty() && !processor.empty() && built_for != processor) {
    gap.set_kind(v1::GAP_KIND_PROCESSOR);
    violation.set_message(StrCat("built for ", built_for, ", and the host is ", processor));
    violation.set_fix(StrCat("install the build for ", processor));
    return gap;
  }
  if (auto found = FindRuntimeGap(part, rules)) return found;
  if (auto found = FindDriverCallGap(part, rules)) return found;
  if (built_for.empty() || !processor.empty() || built_for == kUsualProcessor) return std::nullopt;
  gap.set_kind(v1::GAP_KIND_NOT_KNOWN);
  gap.set_missing_fact(v1::MISSING_FACT_PROCESSOR);
  violation.set_message(StrCat("built for ", built_for, ", and the host's processor is not known"));
  return gap;
}

void AddHostGap(const v1::Part& binary, const v1::CheckOptions& options, const v1::Device& device,
                v1::Verdict* verdict) {
  DeviceRules rules(device, v1::Workload::default_instance(), options.launch(),
                    *ParseOpenLaunch(options.launch()), {});
  const std::optional<v1::Gap> gap = FindHostGap(binary, HostProcessor(options, device), rules);
  if (!gap.has_value()) return;
  const v1::Decision decision = DecisionOf(EffectOf(Role::kLaunched, gap->kind(), false));
  if (Severity(decision) <= Severity(verdict->decision())) return;
  verdict->set_decision(decision);
  verdict->clear_reason();
  verdict->clear_occupancy();
  verdict->clear_summary();
  if (decision == v1::DECISION_UNKNOWN) return verdict->set_reason(gap->violation().message());
  (*verdict->add_violations() = gap->violation()).set_scope(v1::SCOPE_THIS_GPU);
  verdict->set_driver_error(gap->driver_error());
}

}  // namespace launchgate
