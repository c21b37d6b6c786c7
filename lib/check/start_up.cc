#include "lib/check/start_up.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/check/driver_need.h"
#include "lib/check/start_drivers.h"
#include "lib/policy/fixes.h"

namespace launchgate {
namespace {

using absl::StrCat;

NodeDriver NewestDriverFor(const v1::CudaDeviceCaps& caps) {
  NodeDriver driver = NodeDriver::OfBranch(BranchesFor(CapabilityOf(caps)).back());
  driver.title = "the newest driver";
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
  const auto all_fail = [](const std::vector<Start>& starts) {
    return std::ranges::all_of(starts, &Start::surely_fails);
  };
  if (std::ranges::none_of(starts_, [](const Start& start) { return start.fault.has_value(); })) {
    decision_ = v1::DECISION_ADMIT;
  } else if (all_fail(starts_) &&
             (known_driver_.has_value() ||
              std::ranges::all_of(BranchesFor(CapabilityOf(caps)), [&](const DriverBranch& row) {
                return all_fail(StartsOn(NodeDriver::OfBranch(row)));
              }))) {
    decision_ = v1::DECISION_REJECT;
  }
  // No libcuda helps where the kernel's driver does not know the GPU.
  if (!known_driver_.has_value() || driver_.cuda < NeedOfGpu(CapabilityOf(caps)).cuda) return;
  std::vector<const v1::Libcuda*> usable;
  for (const Start& start : starts_) {
    const v1::Libcuda* libcuda = start.choice.libcuda;
    if (!start.surely_fails())
      usable.push_back(CudaOfStart(libcuda) > driver_.cuda ? libcuda : nullptr);
  }
  if (usable.empty()) return;
  const auto cuda = [&](const v1::Libcuda* libcuda) { return CudaOfStart(libcuda); };
  oldest_ = std::ranges::min(usable, std::less(), cuda);
  newest_ = std::ranges::max(usable, std::less(), cuda);
}

std::vector<Start> StartUp::StartsOn(const NodeDriver& driver) const {
  std::vector<Start> starts;
  for (const GpuBrand& brand : PossibleBrands(caps_)) {
    std::ranges::move(rules_.On({driver, CapabilityOf(caps_), brand}), std::back_inserter(starts));
  }
  return starts;
}

int StartUp::CudaOfStart(const v1::Libcuda* libcuda) const {
  return libcuda != nullptr ? CudaOf(*libcuda) : driver_.cuda;
}

std::string StartUp::Circumstances(const std::vector<const Start*>& starts) const {
  std::set<const ContainerRuntime*> runtimes;
  for (const Start* start : starts) runtimes.insert(start->runtime);
  if (runtimes.size() == rules_.runtimes().size()) return "";
  return StrCat("under ", (*runtimes.begin())->title, ", ");
}

v1::Gap StartUp::GapOf(const std::vector<const Start*>& starts, int code_cuda) const {
  const StartFault& fault = *starts.front()->fault;
  const std::string circumstances = Circumstances(starts);
  v1::Gap gap;
  gap.set_kind(fault.is_certain ? v1::GAP_KIND_LOAD : v1::GAP_KIND_NOT_KNOWN);
  gap.set_decision(decision_);
  gap.set_driver_error(fault.driver_error);
  gap.set_missing_fact(known_driver_.has_value() || decision_ == v1::DECISION_REJECT
                           ? fault.missing_fact
                           : v1::MISSING_FACT_DRIVER);
  v1::Violation& violation = *gap.mutable_violation();
  violation.set_code(v1::CODE_DRIVER_VERSION);
  violation.set_scope(v1::SCOPE_THIS_GPU);
  violation.set_message(circumstances + fault.message);
  for (const ContainerRuntime* runtime : rules_.runtimes()) {
    const auto of_runtime = [&](const Start& start) { return start.runtime == runtime; };
    const size_t all = std::ranges::count_if(starts_, of_runtime);
    const size_t sound = std::ranges::count_if(
        starts_, [&](const Start& start) { return of_runtime(start) && !start.fault.has_value(); });
    if (sound == all) {
      absl::StrAppend(violation.mutable_message(), "; under ", runtime->title,
                      " the container starts");
      if (gap.missing_fact() == v1::MISSING_FACT_UNSPECIFIED)
        gap.set_missing_fact(v1::MISSING_FACT_RUNTIME);
    } else if (sound != 0 && std::ranges::any_of(
                                 starts, [&](const Start* start) { return of_runtime(*start); })) {
      absl::StrAppend(violation.mutable_message(), "; under ", runtime->title,
                      all > PossibleBrands(caps_).size() ? " that depends on the toolkit's release"
                                                         : " that depends on the GPU's brand");
    }
  }
  const int capability = CapabilityOf(caps_);
  const int newer = FindWorkingBranches(rules_, BranchesFor(capability), capability,
                                        PossibleBrands(caps_), code_cuda)
                        .all_from;
  if (newer <= driver_.branch()) {
    violation.set_fix(fault.fix);
    return gap;
  }
  gap.set_remedy(v1::GAP_REMEDY_NEWER_DRIVER);
  violation.set_requested(driver_.cuda);
  violation.set_limit(CudaOfBranch(newer));
  // Code that needs a newer driver gains nothing from losing its cuda-compat.
  const std::string other =
      code_cuda > driver_.cuda ? "use an image for CUDA " + VersionText(driver_.cuda) : fault.fix;
  violation.set_fix(StrCat("use ", DriverName(CudaOfBranch(newer)), " or later",
                           other.empty() ? "" : ", or ", other));
  return gap;
}

std::vector<v1::Gap> StartUp::Gaps(int code_cuda) const {
  std::vector<std::vector<const Start*>> groups;
  for (const Start& start : starts_) {
    if (!start.fault.has_value()) continue;
    const auto same = std::ranges::find(groups, start.fault->message, [](const auto& group) {
      return group.front()->fault->message;
    });
    (same != groups.end() ? *same : groups.emplace_back()).push_back(&start);
  }
  std::vector<v1::Gap> gaps;
  gaps.reserve(groups.size());
  for (const auto& group : groups) gaps.push_back(GapOf(group, code_cuda));
  return gaps;
}

v1::Gap StartUp::GapOfUnsureLibcuda() const {
  std::vector<const Start*> without;
  bool by_entrypoint = false;
  for (const Start& start : starts_) {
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
                           : "that libcuda is not loaded"));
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
