#include "lib/check/remedies.h"

#include <algorithm>

#include "lib/base/architectures.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

// Hopper brought the `a` targets.
constexpr int kFirstSpecificTarget = 90;

v1::GapRemedy RemedyForNoCode(const PartIndex& index, const PartIndex::Kernel& built,
                              int capability) {
  const std::vector<ImageKind> targets = index.TargetsIn(built.Best());
  const bool same_family = AreSpecificToFamily(targets, capability);
  const bool left_out =
      std::ranges::count(index.TargetsIn(built.built_for), capability, &ImageKind::sm) != 0;
  if (left_out || (!same_family && std::ranges::all_of(targets, &ImageKind::suffix))) {
    return v1::GAP_REMEDY_OTHER_GPU;
  }
  const v1::GapRemedy toolkit = RemedyForToolkit(index.toolkit, capability);
  if (toolkit == v1::GAP_REMEDY_NEWER_TOOLKIT) return toolkit;
  if (same_family) return v1::GAP_REMEDY_ADD_SPECIFIC_TARGET;
  const int oldest = std::ranges::min(targets, std::less(), &ImageKind::sm).sm;
  if (oldest <= capability) return v1::GAP_REMEDY_ADD_TARGET;
  // Code that starts after its toolkit's oldest target would not reach this GPU with another one.
  return toolkit == v1::GAP_REMEDY_OLDER_TOOLKIT && oldest <= kOldestTarget
             ? toolkit
             : v1::GAP_REMEDY_ADD_OLDER_TARGET;
}

v1::GapRemedy RemedyForStub(const PartIndex& index, const MissingKernels& missing, int capability) {
  if (MayLackSpecificTarget(index, missing, capability)) {
    return RemedyForToolkit(index.toolkit, capability) == v1::GAP_REMEDY_NEWER_TOOLKIT
               ? v1::GAP_REMEDY_NEWER_TOOLKIT
               : v1::GAP_REMEDY_ADD_SPECIFIC_TARGET;
  }
  const PartIndex::Kernel& built = missing.built;
  if (IsStubForThisOrLaterGpu(index, missing, capability)) {
    return built.IsEmpty() ? v1::GAP_REMEDY_UNSPECIFIED : v1::GAP_REMEDY_OTHER_GPU;
  }
  const std::vector<ImageKind> works_in = index.TargetsIn(built.works_in);
  const auto is_plain_and_later = [&](const ImageKind& target) {
    return target.suffix == 0 && target.sm > missing.image.sm;
  };
  if (!works_in.empty() && std::ranges::none_of(works_in, is_plain_and_later)) {
    return v1::GAP_REMEDY_OTHER_GPU;
  }
  const v1::GapRemedy toolkit = RemedyForToolkit(index.toolkit, capability);
  if (toolkit == v1::GAP_REMEDY_NEWER_TOOLKIT) return toolkit;
  // The source's guard lies somewhere between the stub's target and the oldest one that works.
  const bool works_only_later =
      !works_in.empty() && std::ranges::min(works_in, std::less(), &ImageKind::sm).sm > capability;
  return works_only_later ? v1::GAP_REMEDY_ADD_OLDER_TARGET : v1::GAP_REMEDY_ADD_TARGET;
}

}  // namespace

v1::GapRemedy RemedyForMissing(const PartIndex& index, const MissingKernels& missing,
                               int compute_capability) {
  return missing.stub == v1::STUB_UNSPECIFIED
             ? RemedyForNoCode(index, missing.built, compute_capability)
             : RemedyForStub(index, missing, compute_capability);
}

bool MayLackSpecificTarget(const PartIndex& index, const MissingKernels& missing,
                           int compute_capability) {
  const PartIndex::Kernel& built = missing.built;
  if (missing.stub == v1::STUB_UNSPECIFIED || !built.has_loud_stub || missing.image.suffix != 0 ||
      compute_capability < kFirstSpecificTarget) {
    return false;
  }
  // A build with specific code for this GPU has used that target wherever the source needs it.
  if (std::ranges::any_of(index.targets, [&](const ImageKind& target) {
        return target.suffix != 0 && WhyExcluded(target, compute_capability).empty();
      })) {
    return false;
  }
  if (built.works_in != 0) {
    return AreSpecificToFamily(index.TargetsIn(built.works_in), compute_capability);
  }
  // A stub in code for an older generation first wants this GPU's plain target.
  return missing.image.sm >= kFirstSpecificTarget &&
         std::ranges::none_of(index.TargetsIn(built.held_in), &ImageKind::suffix);
}

int DriverThatLoads(const v1::Violation& violation, int compute_capability) {
  const auto requested = static_cast<int>(violation.requested());
  const auto limit = static_cast<int>(violation.limit());
  if (violation.code() == v1::CODE_PTX_VERSION && limit != 0) return FirstCudaWithPtx(requested);
  const bool of_code = violation.code() == v1::CODE_DRIVER_VERSION && requested < limit &&
                       requested >= ArchitectureOf(compute_capability).first_cuda;
  return of_code ? limit : 0;
}

int FirstToolkitFor(int compute_capability) {
  // CUDA 12.7 was a release of the driver alone.
  const int first = ArchitectureOf(compute_capability).first_cuda;
  return first == 127 ? 128 : first;
}

v1::GapRemedy RemedyForToolkit(int toolkit, int compute_capability) {
  if (toolkit != 0 && toolkit < FirstToolkitFor(compute_capability)) {
    return v1::GAP_REMEDY_NEWER_TOOLKIT;
  }
  return toolkit >= 130 && compute_capability < kOldestTarget ? v1::GAP_REMEDY_OLDER_TOOLKIT
                                                              : v1::GAP_REMEDY_UNSPECIFIED;
}

bool AreSpecificToFamily(std::span<const ImageKind> targets, int compute_capability) {
  return std::ranges::all_of(targets, &ImageKind::suffix) &&
         std::ranges::any_of(targets, [&](const ImageKind& target) {
           return CurrentName(target.sm) / 10 == CurrentName(compute_capability) / 10;
         });
}

}  // namespace launchgate
