#include "lib/check/host_code.h"

#include "absl/strings/str_cat.h"
#include "lib/base/processor.h"
#include "lib/base/text.h"
#include "lib/check/driver_need.h"
#include "lib/check/roles.h"
#include "lib/policy/plan.h"

namespace launchgate {

const std::string& HostProcessor(const v1::CheckOptions& options, const v1::Device& device) {
  return options.processor().empty() ? device.processor() : options.processor();
}

std::optional<v1::Gap> FindHostGap(const v1::Part& part, std::string_view processor,
                                   DeviceRules& rules) {
  using absl::StrCat;
  const std::string& built_for = part.processor();
  v1::Gap gap;
  v1::Violation& violation = *gap.mutable_violation();
  if (!built_for.empty() && !processor.empty() && built_for != processor) {
    gap.set_kind(v1::GAP_KIND_PROCESSOR);
    violation.set_message(StrCat("built for ", built_for, ", and the host is ", processor));
    violation.set_fix(StrCat("install the build for ", processor));
    return gap;
  }
  // A runtime needs the same driver as a cubin of the runtime's release.
  const int runtime_cuda = NeedOfRuntime(part).cuda;
  v1::ModuleFacts runtime;
  runtime.set_toolkit_version(VersionText(runtime_cuda));
  if (const v1::Verdict& load = rules.Load(runtime); load.decision() == v1::DECISION_REJECT) {
    gap.set_kind(v1::GAP_KIND_LOAD);
    gap.set_driver_error(load.driver_error());
    violation = load.violations(0);
    if (violation.code() == v1::CODE_DRIVER_VERSION && violation.limit() == runtime_cuda) {
      violation.set_message(StrCat("links the runtime of CUDA ", part.cuda_runtime(),
                                   ", and the driver is for CUDA ",
                                   VersionText(violation.requested())));
    }
    return gap;
  }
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
