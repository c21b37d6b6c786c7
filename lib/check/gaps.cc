#include "lib/check/gaps.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/check/gap_words.h"
#include "lib/check/remedies.h"
#include "lib/check/roles.h"
#include "lib/policy/assess/rules.h"
#include "lib/policy/warnings.h"

namespace launchgate {
namespace {

using absl::StrCat;

v1::Gap GapOf(v1::GapKind kind, const v1::Violation& violation, std::string_view driver_error) {
  v1::Gap gap;
  gap.set_kind(kind);
  gap.set_driver_error(driver_error);
  *gap.mutable_violation() = violation;
  return gap;
}

v1::Gap GapOf(v1::GapKind kind, v1::Code code, std::string_view message) {
  v1::Violation violation;
  violation.set_code(code);
  violation.set_message(message);
  return GapOf(kind, violation, "");
}

void SortKernels(v1::Gap* gap) {
  auto& kernels = *gap->mutable_kernels();
  std::ranges::sort(kernels);
  kernels.erase(std::unique(kernels.begin(), kernels.end()), kernels.end());
}

}  // namespace

double Excess(const v1::Violation& violation) {
  return std::abs(static_cast<double>(violation.requested()) -
                  static_cast<double>(violation.limit()));
}

void GapList::Finish(v1::Gap* gap) const {
  v1::Violation& violation = *gap->mutable_violation();
  if (gap->kind() == v1::GAP_KIND_MAY_DIFFER) {
    gap->set_missing_fact(v1::MISSING_FACT_RECORDING);
    violation.set_fix("the job may choose otherwise on this GPU: record it there");
  }
  WordGap(*index_.part, index_.toolkit, rules_.driver(), capability(), gap);
  // The part may have other images for other GPUs.
  if (violation.scope() != v1::SCOPE_NOW) violation.set_scope(v1::SCOPE_THIS_GPU);
}

v1::Gap* GapList::Add(v1::Gap gap) {
  Finish(&gap);
  const auto [entry, is_new] =
      gaps_.try_emplace({gap.kind(), gap.violation().message(), gap.remedy()}, gap);
  for (const std::string& target : gap.targets()) {
    if (std::ranges::count(entry->second.targets(), target) == 0) entry->second.add_targets(target);
  }
  return &entry->second;
}

v1::Gap* GapList::Violated(v1::GapKind kind, const v1::Violation& violation,
                           std::string_view driver_error) {
  return Add(GapOf(kind, violation, driver_error));
}

v1::Gap* GapList::Worded(v1::GapKind kind, v1::Code code, std::string_view message,
                         std::string_view fix, std::string_view driver_error) {
  v1::Gap gap = GapOf(kind, code, message);
  gap.mutable_violation()->set_fix(fix);
  gap.set_driver_error(driver_error);
  return Add(std::move(gap));
}

v1::Gap* GapList::Missing(const MissingKernels& missing) {
  const bool is_stub = missing.stub != v1::STUB_UNSPECIFIED;
  const bool is_fault = missing.absence == Absence::kFault;
  const bool is_hint = !is_fault && missing.absence != Absence::kEmpty &&
                       !index_.part->has_recording() &&
                       MayLackSpecificTarget(index_, missing, capability());
  if (!is_fault && !is_hint) return Add(Excused(missing));
  v1::Gap gap;
  if (is_stub) {
    gap = GapOf(is_hint ? v1::GAP_KIND_FOR_OTHER_GPUS : v1::GAP_KIND_STUB, v1::CODE_UNSPECIFIED,
                StrCat("a stub in the ", TargetText(missing.image), " code: it only ",
                       StubVerb(missing.stub)));
  } else {
    gap = GapOf(v1::GAP_KIND_NO_CODE, v1::CODE_NO_IMAGE, "");
    gap.set_driver_error(kRules[RowOf(v1::CODE_NO_IMAGE)].fault.error);
  }
  for (const ImageKind& target :
       index_.TargetsIn(is_stub ? missing.built.works_in : missing.built.Best())) {
    gap.add_targets(TargetText(target));
  }
  gap.set_remedy(RemedyForMissing(index_, missing, capability()));
  return Add(std::move(gap));
}

v1::Gap GapList::Excused(const MissingKernels& missing) const {
  const auto warning = [&](std::string_view what) {
    return GapOf(v1::GAP_KIND_FOR_OTHER_GPUS,
                 missing.stub == v1::STUB_UNSPECIFIED ? v1::CODE_NO_IMAGE : v1::CODE_UNSPECIFIED,
                 StrCat(what, ", which fail only if called"));
  };
  switch (missing.absence) {
    case Absence::kEmpty:
      return GapOf(v1::GAP_KIND_EMPTY, v1::CODE_UNSPECIFIED,
                   "kernels that are empty on every target");
    case Absence::kVariant:
      if (!index_.part->has_recording()) {
        return warning(StrCat("variants for other GPUs (", index_.Text(missing.built.Best()), ")"));
      }
      return GapOf(
          v1::GAP_KIND_MAY_DIFFER, v1::CODE_UNSPECIFIED,
          StrCat("the job used variants for another GPU, which do not run on sm_", capability()));
    case Absence::kGuarded:
      return warning("kernels that the source's own __CUDA_ARCH__ guard leaves out");
    case Absence::kSuperseded:
      return warning("kernels for older GPUs");
    case Absence::kReplaced:
      return warning("other GPUs' forms of kernels");
    default:
      return GapOf(v1::GAP_KIND_FOR_OTHER_GPUS, v1::CODE_UNSPECIFIED,
                   "missing or stubs, in a library that chooses its kernels by GPU");
  }
}

void GapList::AddFailedDemand(const v1::Violation& violation, std::string_view driver_error,
                              uint32_t kernel) {
  const auto [entry, is_new] = failed_demands_.try_emplace(violation.code());
  FailedDemand& failed = entry->second;
  failed.gap.add_kernels(kernel);
  failed.figures_differ |= !is_new && Excess(violation) != Excess(failed.gap.violation());
  if (!is_new && Excess(violation) <= Excess(failed.gap.violation())) return;
  failed.worst_kernel = kernel;
  failed.gap.MergeFrom(GapOf(v1::GAP_KIND_LAUNCH, {}, driver_error));
  *failed.gap.mutable_violation() = violation;
}

v1::Gap* GapList::NotKnown(std::string_view why, v1::MissingFact missing) {
  v1::Gap* gap = Worded(v1::GAP_KIND_NOT_KNOWN, v1::CODE_UNSPECIFIED, why, "");
  gap->set_missing_fact(missing);
  return gap;
}

v1::Gap* GapList::KernelNotFound(std::string_view name) {
  return Worded(v1::GAP_KIND_LAUNCH, v1::CODE_KERNEL_NOT_FOUND,
                StrCat("its metadata names the kernel ", Printable(name, 200), ", which it lacks"),
                "delete this entry of the cache",
                kRules[RowOf(v1::CODE_KERNEL_NOT_FOUND)].fault.error);
}

v1::Gap* GapList::NoKernel() {
  return Worded(v1::GAP_KIND_CANNOT_LAUNCH, v1::CODE_KERNEL_NOT_FOUND, "the module has no kernel",
                "", kRules[RowOf(v1::CODE_KERNEL_NOT_FOUND)].fault.error);
}

void GapList::MoveTo(v1::PartCheck* check) {
  for (auto& [key, gap] : gaps_) SortKernels(&(*check->add_gaps() = std::move(gap)));
  for (auto& [code, failed] : failed_demands_) {
    v1::Gap& gap = *check->add_gaps() = std::move(failed.gap);
    if (failed.figures_differ) gap.mutable_violation()->mutable_message()->insert(0, kAtWorst);
    Finish(&gap);
    SortKernels(&gap);
    const auto worst = std::ranges::find(*gap.mutable_kernels(), failed.worst_kernel);
    std::rotate(gap.mutable_kernels()->begin(), worst, worst + 1);
  }
  // A list of the few kernels that were read would mislead.
  for (v1::Gap& gap : *check->mutable_gaps()) {
    if (!index_.all_kernels_read) gap.clear_kernels();
  }
  const auto order = [](const v1::Gap* gap) {
    // A job meets a driver that loads nothing of the part before any kernel's gap.
    const bool of_whole_part = gap->kind() == v1::GAP_KIND_LOAD && gap->kernels().empty();
    return std::tuple(-Severity(UsualDecisionOf(gap->kind())), !of_whole_part, gap->kind(),
                      gap->violation().fix().empty(), gap->violation().code(),
                      -Excess(gap->violation()), -gap->kernels_size());
  };
  std::stable_sort(check->mutable_gaps()->pointer_begin(), check->mutable_gaps()->pointer_end(),
                   [&](const v1::Gap* a, const v1::Gap* b) { return order(a) < order(b); });
}

}  // namespace launchgate
