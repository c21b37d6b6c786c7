#include "lib/check/device_rules.h"

#include "lib/base/text.h"
#include "lib/check/triton_launch.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/plan.h"
#include "lib/policy/verdict.h"

namespace launchgate {

DeviceRules::DeviceRules(const v1::Device& device, const v1::Workload& workload,
                         const v1::Launch& launch, const LaunchSpec& spec,
                         const Conditions& conditions)
    : device_(device),
      untried_(device),
      workload_(workload),
      launch_(launch),
      spec_(spec),
      conditions_(conditions) {
  if (device.source() == v1::SOURCE_LIVE) untried_.set_source(v1::SOURCE_RECORDED);
}

int DeviceRules::driver() const {
  return spec_.driver_cuda_version != 0 ? spec_.driver_cuda_version
                                        : ParseVersion(device_.caps().driver_cuda_version());
}

const v1::Verdict& DeviceRules::Load(const v1::ModuleFacts& module) {
  const auto [entry, is_new] = loads_.try_emplace(module.SerializeAsString());
  if (is_new) WriteLoadVerdict({untried_, module, nullptr, ""}, spec_, conditions_, &entry->second);
  return entry->second;
}

const v1::Verdict& DeviceRules::OpenLaunch(const v1::ModuleFacts& module, uint32_t figures) {
  const auto [entry, is_new] =
      launches_.try_emplace({figures, module.relocatable(), module.stand_in_target().empty()});
  v1::Verdict& verdict = entry->second;
  if (!is_new) return verdict;
  // The verdict is cached, so it may depend only on the module's fields that are in the cache's
  // key.
  v1::ModuleFacts loaded;
  loaded.set_relocatable(module.relocatable());
  loaded.set_stand_in_target(module.stand_in_target());
  v1::KernelFacts kernel = workload_.kernel_figures(figures);
  // A later device link may define the missing symbol.
  kernel.clear_unresolved_symbol();
  const ResolvedKernel resolved(untried_, loaded, &kernel, "");
  const LaunchSpec spec = CompleteLaunch(resolved.model, launch_, spec_);
  const Assessment assessment = Assess(resolved.model, spec, {});
  verdict.set_decision(assessment.decision);
  if (assessment.blocks_per_sm.has_value()) {
    verdict.mutable_occupancy()->set_fraction(
        resolved.model.OccupancyFraction(*assessment.blocks_per_sm, assessment.threads_per_block));
  }
  if (verdict.decision() != v1::DECISION_ADMIT) WriteVerdict(resolved, launch_, spec, {}, &verdict);
  return verdict;
}

v1::Verdict DeviceRules::Launch(const v1::ModuleFacts& module, const v1::KernelFacts& kernel,
                                v1::Launch launch) const {
  launch.set_driver_cuda_version(launch_.driver_cuda_version());
  v1::Verdict verdict;
  // The caller has validated both this launch and the open launch.
  WriteVerdict({untried_, module, &kernel, ""}, launch, *ParseLaunch(launch), conditions_,
               &verdict);
  verdict.mutable_basis()->clear_profile();
  WriteDeviceBasis(device_, verdict.mutable_basis());
  return verdict;
}

v1::Verdict DeviceRules::ListedLaunch(const v1::ModuleFacts& module, uint32_t figures,
                                      const v1::Launch& listed) const {
  v1::Launch launch = TritonLaunchWith(listed, launch_);
  v1::KernelFacts kernel = workload_.kernel_figures(figures);
  kernel.set_name(Printable(launch.kernel()));
  return Launch(module, kernel, std::move(launch));
}

}  // namespace launchgate
