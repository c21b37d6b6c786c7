#include "lib/check/start_up.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/check/driver_need.h"
#include "lib/check/roles.h"
#include "lib/check/start_drivers.h"
#include "lib/policy/fixes.h"

namespace launchgate {
namespace {

using absl::StrCat;

NodeDriver NewestDriverFor(const v1::CudaDeviceCaps& caps) {
  NodeDriver driver = NodeDriver::OfBranch(BranchesFor(CapabilityOf(caps)).back());
  driver.title = "the newest driver (none was given)";
  return driver;
}

std::string UseLibraryPath(const v1::Libcuda& libcuda) {
  return StrCat("put ", Printable(FolderOf(libcuda), 200), " first in ", kLibraryPathVariable,
                ", but only on nodes whose driver is older than that libcuda");
}

}  // namespace

StartUp::StartUp(const StartRules& rules, const v1::CudaDeviceCaps& caps,
                 const v1::DriverVersion& driver)
    : rules_(rules),
      caps_(caps),
      known_driver_(NodeDriver::Of(driver)),
      driver_(known_driver_.value_or(NewestDriverFor(caps))),
      starts_(StartsOn(driver_)) {
  const auto decision_of = [](const std::vector<StartScenario>& starts) {
    if (std::ranges::all_of(starts, &StartScenario::surely_fails)) return v1::DECISION_REJECT;
    return std::ranges::none_of(starts, &StartScenario::may_fail) ? v1::DECISION_ADMIT
                                                                  : v1::DECISION_UNKNOWN;
  };
  decision_ = decision_of(starts_);
  if (!known_driver_.has_value() && decision_ != v1::DECISION_ADMIT) {
    driver_decides_ =
        std::ranges::any_of(BranchesFor(CapabilityOf(caps)), [&](const DriverBranch& row) {
          return Severity(decision_of(StartsOn(NodeDriver::OfBranch(row)))) < Severity(decision_);
        });
    if (driver_decides_) decision_ = v1::DECISION_UNKNOWN;
  }
  // No libcuda helps where the kernel's driver does not know the GPU.
  if (!known_driver_.has_value() || driver_.cuda < NeedOfGpu(CapabilityOf(caps)).cuda) return;
  std::vector<const v1::Libcuda*> usable;
  for (const StartScenario& start : starts_) {
    const v1::Libcuda* libcuda = start.choice.libcuda;
    if (!start.surely_fails())
      usable.push_back(CudaOfStart(libcuda) > driver_.cuda ? libcuda : nullptr);
  }
  if (usable.empty()) return;
  const auto cuda = [&](const v1::Libcuda* libcuda) { return CudaOfStart(libcuda); };
  oldest_ = std::ranges::min(usable, std::less(), cuda);
  newest_ = std::ranges::max(usable, std::less(), cuda);
}

std::vector<StartScenario> StartUp::StartsOn(const NodeDriver& driver) const {
  std::vector<StartScenario> starts;
  for (const GpuBrand& brand : PossibleBrands(caps_)) {
    std::ranges::move(rules_.On({driver, CapabilityOf(caps_), brand}), std::back_inserter(starts));
  }
  return starts;
}

int StartUp::CudaOfStart(const v1::Libcuda* libcuda) const {
  return libcuda != nullptr ? CudaOf(*libcuda) : driver_.cuda;
}

std::string StartUp::Circumstances(const std::vector<const StartScenario*>& starts) const {
  std::set<const ContainerRuntime*> runtimes;
  for (const StartScenario* start : starts) runtimes.insert(start->runtime);
  if (runtimes.size() == rules_.runtimes().size()) return "";
  return StrCat("under ", (*runtimes.begin())->title, ", ");
}

v1::Gap StartUp::GapOf(const std::vector<const StartScenario*>& starts, int code_cuda,
                       int working_branch) const {
  const StartFault& fault = *starts.front()->fault;
  v1::Gap gap;
  gap.set_kind(fault.is_certain ? v1::GAP_KIND_LOAD : v1::GAP_KIND_NOT_KNOWN);
  gap.set_decision(decision_);
  gap.set_driver_error(fault.driver_error);
  gap.set_missing_fact(driver_decides_ ? v1::MISSING_FACT_DRIVER : fault.missing_fact);
  v1::Violation& violation = *gap.mutable_violation();
  violation.set_code(v1::CODE_DRIVER_VERSION);
  violation.set_scope(v1::SCOPE_THIS_GPU);
  std::set<const GpuBrand*> brands;
  for (const StartScenario* start : starts) brands.insert(start->brand);
  const bool on_every_brand = brands.size() == PossibleBrands(caps_).size();
  violation.set_message(StrCat(
      Circumstances(starts),
      on_every_brand ? "" : "for some of the brands that this GPU may have, ", fault.message));
  for (const ContainerRuntime* runtime : rules_.runtimes()) {
    const auto may_fail = [&](const StartScenario& start) {
      return start.runtime == runtime && start.may_fail();
    };
    if (std::ranges::any_of(starts_, may_fail)) continue;
    absl::StrAppend(violation.mutable_message(), "; under ", runtime->title,
                    " the container starts");
    if (gap.missing_fact() == v1::MISSING_FACT_UNSPECIFIED)
      gap.set_missing_fact(v1::MISSING_FACT_RUNTIME);
  }
  if (working_branch <= driver_.branch()) {
    violation.set_fix(fault.fix);
    return gap;
  }
  gap.set_remedy(v1::GAP_REMEDY_NEWER_DRIVER);
  violation.set_requested(driver_.cuda);
  violation.set_limit(CudaOfBranch(working_branch));
  // Code that needs a newer driver gains nothing from losing its cuda-compat.
  const std::string other =
      code_cuda > driver_.cuda ? "use an image for CUDA " + VersionText(driver_.cuda) : fault.fix;
  violation.set_fix(StrCat("use ", DriverName(CudaOfBranch(working_branch)), " or later",
                           other.empty() ? "" : ", or ", other));
  return gap;
}

std::vector<v1::Gap> StartUp::Gaps(int code_cuda) const {
  std::vector<std::vector<const StartScenario*>> groups;
  for (const StartScenario& start : starts_) {
    if (!start.fault.has_value()) continue;
    const auto same = std::ranges::find(groups, start.fault->message, [](const auto& group) {
      return group.front()->fault->message;
    });
    (same != groups.end() ? *same : groups.emplace_back()).push_back(&start);
  }
  if (groups.empty()) return {};
  const int capability = CapabilityOf(caps_);
  const WorkingBranches working = FindWorkingBranches(rules_, BranchesFor(capability), capability,
                                                      PossibleBrands(caps_), code_cuda);
  std::vector<v1::Gap> gaps;
  gaps.reserve(groups.size());
  for (const auto& group : groups) gaps.push_back(GapOf(group, code_cuda, working.all_from));
  return gaps;
}

v1::Gap StartUp::GapOfUnsureLibcuda() const {
  std::vector<const StartScenario*> without;
  bool by_entrypoint = false;
  for (const StartScenario& start : starts_) {
    if (start.choice.libcuda != newest_) without.push_back(&start);
    by_entrypoint |= start.choice.by == LibcudaChoice::By::kEntrypoint;
  }
  const std::string circumstances = Circumstances(without);
  v1::Gap gap;
  gap.set_kind(v1::GAP_KIND_NOT_KNOWN);
  gap.set_decision(v1::DECISION_UNKNOWN);
  if (!circumstances.empty()) gap.set_missing_fact(v1::MISSING_FACT_RUNTIME);
  gap.mutable_violation()->set_message(
      StrCat("the verdict rests on the image's ", LibcudaTitle(*newest_), " (cuda-compat), and ",
             circumstances,
             by_entrypoint ? "only the image's entrypoint loads that libcuda"
                           : "that libcuda may not be loaded"));
  gap.mutable_violation()->set_fix(UseLibraryPath(*newest_));
  return gap;
}

std::optional<v1::Gap> StartUp::FindUnusedLibcuda(int code_cuda) const {
  if (!known_driver_.has_value() || decision_ != v1::DECISION_ADMIT ||
      code_cuda <= CudaOfStart(newest_) || driver_.cuda < NeedOfGpu(CapabilityOf(caps_)).cuda) {
    return std::nullopt;
  }
  for (const v1::Libcuda& libcuda : rules_.image().libcudas()) {
    const auto has_fault = [&](const GpuBrand& brand) {
      return rules_
          .FaultOf({LibcudaChoice::By::kLibraryPath, &libcuda},
                   {driver_, CapabilityOf(caps_), brand})
          .has_value();
    };
    if (CudaOf(libcuda) < code_cuda || std::ranges::any_of(PossibleBrands(caps_), has_fault))
      continue;
    v1::Gap gap;
    gap.set_kind(v1::GAP_KIND_LOAD);
    gap.set_decision(v1::DECISION_ADMIT);
    gap.mutable_violation()->set_message(
        StrCat("the image's ", LibcudaTitle(libcuda),
               " (cuda-compat) is new enough for the code, but nothing loads that libcuda"));
    gap.mutable_violation()->set_fix(UseLibraryPath(libcuda));
    return gap;
  }
  return std::nullopt;
}

}  // namespace launchgate
