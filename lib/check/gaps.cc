#include "lib/check/gaps.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/check/roles.h"
#include "lib/policy/assess/rules.h"
#include "lib/policy/fixes.h"
#include "lib/policy/warnings.h"

namespace launchgate {

using absl::StrCat;

v1::Gap* GapList::Violated(v1::GapKind kind, const v1::Violation& violation,
                           std::string_view driver_error) {
  const auto [entry, is_new] = gaps_.try_emplace({kind, violation.message()});
  v1::Gap& gap = entry->second;
  if (is_new) {
    gap.set_kind(kind);
    gap.set_driver_error(driver_error);
    v1::Violation& own = *gap.mutable_violation() = violation;
    own.set_message(Printable(violation.message(), 1000));
    own.set_fix(Printable(violation.fix(), 1000));
    if (kind == v1::GAP_KIND_MAY_DIFFER) {
      gap.set_missing_fact(v1::MISSING_FACT_RECORDING);
      own.set_fix("the job may choose otherwise on this GPU: record it there");
    }
    // The part may have other images for other GPUs.
    if (own.scope() != v1::SCOPE_NOW) own.set_scope(v1::SCOPE_THIS_GPU);
  }
  return &gap;
}

v1::Gap* GapList::Worded(v1::GapKind kind, v1::Code code, std::string_view message,
                         std::string_view fix, std::string_view driver_error) {
  v1::Violation violation;
  violation.set_code(code);
  violation.set_message(message);
  violation.set_fix(fix);
  return Violated(kind, violation, driver_error);
}

v1::Gap* GapList::NoCode(PartIndex::TargetSet held_in) {
  const bool specific = std::ranges::all_of(index_.TargetsIn(held_in), &ImageKind::suffix);
  std::string fix = StrCat("install a build for ", gpu(), ", or ", RebuildWith(gpu()));
  if (specific) fix = StrCat("turn this path off; or, if the source allows, ", RebuildWith(gpu()));
  if (index_.is_nvidia) fix = StrCat("install a release of this library that supports ", gpu());
  return Worded(v1::GAP_KIND_NO_CODE, v1::CODE_NO_IMAGE,
                StrCat("no code for ", gpu(), ", only for ", index_.Text(held_in)), fix,
                kRules[RowOf(v1::CODE_NO_IMAGE)].fault.error);
}

v1::Gap* GapList::ForOtherGpus(PartIndex::TargetSet works_in) {
  return Worded(
      v1::GAP_KIND_FOR_OTHER_GPUS, v1::CODE_NO_IMAGE,
      StrCat("variants for other GPUs (", index_.Text(works_in), "), which fail only if called"),
      "");
}

v1::Gap* GapList::NotChosen() {
  return Worded(v1::GAP_KIND_FOR_OTHER_GPUS, v1::CODE_UNSPECIFIED,
                "missing or stubs, in a library that is known to choose its kernels by GPU", "");
}

v1::Gap* GapList::MayNotBeChosen() {
  return Worded(v1::GAP_KIND_MAY_DIFFER, v1::CODE_UNSPECIFIED,
                StrCat("the job used variants for another GPU, which do not run on ", gpu()), "");
}

v1::Gap* GapList::Stub(v1::Stub stub, const ImageKind& image) {
  const std::string& best = device_.caps().derived().ptx_target();
  return Worded(v1::GAP_KIND_STUB, v1::CODE_UNSPECIFIED,
                StrCat("a stub in the ", TargetText(image), " code: it only ", StubVerb(stub)),
                TargetName(image) == best
                    ? "its source needs another GPU: turn this path off"
                    : StrCat("an __CUDA_ARCH__ guard cut it out: ", RebuildWith(best)));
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
  for (auto& [key, gap] : gaps_) {
    auto& kernels = *gap.mutable_kernels();
    std::ranges::sort(kernels);
    kernels.erase(std::unique(kernels.begin(), kernels.end()), kernels.end());
    // A list of the few kernels that were read would mislead.
    if (!index_.all_kernels_read) kernels.Clear();
    *check->add_gaps() = std::move(gap);
  }
  const auto order = [](const v1::Gap* gap) {
    const v1::Violation& violation = gap->violation();
    return std::tuple(-Severity(UsualDecisionOf(gap->kind())), gap->kind(), violation.code(),
                      -std::abs(static_cast<double>(violation.requested()) -
                                static_cast<double>(violation.limit())),
                      -gap->kernels_size());
  };
  std::stable_sort(check->mutable_gaps()->pointer_begin(), check->mutable_gaps()->pointer_end(),
                   [&](const v1::Gap* a, const v1::Gap* b) { return order(a) < order(b); });
}

}  // namespace launchgate
