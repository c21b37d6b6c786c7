#include "lib/check/missing_kernels.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "lib/check/known_libraries.h"
#include "lib/check/remedies.h"

namespace launchgate {
namespace {

// An excuse holds only for under one in this many of a part's kernels.
constexpr size_t kSupersededShare = 20;
constexpr size_t kLeftOutShare = 100;
// One kernel of a GPU's own may stand in for this many that the GPU lacks.
constexpr size_t kMostReplacedByOne = 10;
constexpr size_t kGeneralUseGenerations = 4;

// In their plain targets, these GPUs have just the instructions of their generation's first.
bool HasNoInstructionsBeyond(int capability, int target) {
  constexpr std::array kLikeTheFirst = {86, 87, 88, 103, 121};
  return std::ranges::count(kLikeTheFirst, capability) != 0 && target / 10 == capability / 10;
}

class Explainer {
 public:
  explicit Explainer(const MissingQuestion& question)
      : question_(question),
        index_(question.index),
        capability_(question.compute_capability),
        older_(index_.SetWhere([&](const ImageKind& target) { return target.sm < capability_; })),
        own_(index_.SetWhere([&](const ImageKind& target) { return target.sm == capability_; })),
        runs_(RunsOn(capability_)),
        for_other_gpus_(~runs_ & index_.SetWhere(&ImageKind::suffix)) {}

  void Explain(std::span<MissingKernels> missing) const {
    const bool each_is_needed = question_.each_is_meant || index_.part->has_recording();
    for (MissingKernels& each : missing) {
      if (!each_is_needed) each.absence = ByDesign(each);
      if (each.absence == Absence::kFault) each.absence = ByChoiceOfGpu(each);
    }
    if (each_is_needed || question_.working.empty()) return;
    if (HasCodeOfThisGeneration()) {
      ExcuseIfFew(missing, Absence::kSuperseded, kSupersededShare,
                  [&](const MissingKernels& each) { return (each.built.Best() & ~older_) == 0; });
    }
    ExcuseIfFew(missing, Absence::kGuarded, kLeftOutShare,
                [&](const MissingKernels& each) { return (each.built.built_for & own_) != 0; });
    ExcuseReplaced(missing);
  }

 private:
  PartIndex::TargetSet RunsOn(int capability) const {
    return index_.SetWhere(
        [&](const ImageKind& target) { return WhyExcluded(target, capability).empty(); });
  }

  size_t CountWorking(auto is_counted) const {
    size_t sum = 0;
    for (const auto& [built, count] : question_.working) sum += is_counted(built) ? count : 0;
    return sum;
  }

  Absence ByDesign(const MissingKernels& missing) const {
    const PartIndex::Kernel& built = missing.built;
    if (question_.working.empty()) return Absence::kFault;
    if (built.IsEmpty()) return Absence::kEmpty;
    if (built.works_in != 0 && IsVariant(missing)) return Absence::kVariant;
    if (IsGuarded(missing)) return Absence::kGuarded;
    const auto is_bare = [](const PartIndex::Kernel& kernel) { return kernel.built_for == 0; };
    return is_bare(built) && CountWorking(is_bare) != 0 && missing.stub == v1::STUB_UNSPECIFIED
               ? Absence::kNotChosen
               : Absence::kFault;
  }

  bool IsVariant(const MissingKernels& missing) const {
    const PartIndex::TargetSet targets =
        missing.stub != v1::STUB_UNSPECIFIED ? missing.built.works_in : missing.built.Best();
    return !question_.working.empty() && targets != 0 && (targets & ~for_other_gpus_) == 0;
  }

  // A stub in code for this GPU or a later one shows a guard that no rebuild gets past. So does a
  // stub of a kernel that works in older code, since no new instruction is then missing.
  bool IsGuarded(const MissingKernels& missing) const {
    const PartIndex::Kernel& built = missing.built;
    if (IsStubForThisOrLaterGpu(index_, missing, capability_)) return true;
    // A build with code for this GPU takes another target for some files only if that will do.
    // Nor does this GPU's plain target mend a kernel that lacks an `a` target.
    if (HasNoInstructionsBeyond(capability_, missing.image.sm) &&
        (own_ != 0 || MayLackSpecificTarget(index_, missing, capability_))) {
      return true;
    }
    return std::ranges::any_of(index_.TargetsIn(built.works_in), [&](const ImageKind& target) {
      return target.sm < missing.image.sm;
    });
  }

  Absence ByChoiceOfGpu(const MissingKernels& missing) const {
    const v1::Part& part = *index_.part;
    if (std::cmp_equal(part.recording().compute_capability(), capability_) ||
        (question_.working.empty() && missing.stub == v1::STUB_UNSPECIFIED)) {
      return Absence::kFault;
    }
    // PTX for an older GPU has that GPU's stubs, and the library picks kernels by the real GPU.
    const bool from_old_ptx =
        missing.image.format == v1::MODULE_FORMAT_PTX && (missing.built.StubIn() & ~older_) == 0;
    // A recording lists only the kernels that the job called, so their count means nothing.
    const bool chooses = part.has_recording() || (missing.stub != v1::STUB_UNSPECIFIED &&
                                                  CountWorking([](const auto&) { return true; }) >
                                                      index_.kernels.size() / 2);
    if (chooses && !from_old_ptx && ChoosesKernelsByGpu(part.soname())) return Absence::kNotChosen;
    return IsVariant(missing) ? Absence::kVariant : Absence::kFault;
  }

  bool HasCodeOfThisGeneration() const {
    const PartIndex::TargetSet generation = runs_ & index_.SetWhere([&](const ImageKind& target) {
      return CurrentName(target.sm) / 10 == CurrentName(capability_) / 10;
    });
    return CountWorking([&](const auto& built) { return (built.works_in & generation) != 0; }) != 0;
  }

  static bool LacksCode(const MissingKernels& missing) {
    return missing.absence == Absence::kFault && missing.stub == v1::STUB_UNSPECIFIED;
  }

  void ExcuseIfFew(std::span<MissingKernels> missing, Absence excuse, size_t share,
                   auto applies) const {
    size_t count = 0;
    for (const MissingKernels& each : missing) {
      if (LacksCode(each) && applies(each)) count += each.names.size();
    }
    for (MissingKernels& each : missing) {
      if (count * share < index_.kernels.size() && LacksCode(each) && applies(each)) {
        each.absence = excuse;
      }
    }
  }

  // A kernel that is built for many generations on both sides of this GPU is of general use.
  bool SkipsThisGpu(const PartIndex::Kernel& built) const {
    std::set<int> generations;
    for (const ImageKind& target : index_.TargetsIn(built.Best()))
      generations.insert(target.sm / 10);
    return generations.size() >= kGeneralUseGenerations && (built.Best() & older_) != 0 &&
           (built.Best() & ~older_) != 0;
  }

  // Compares this GPU with the nearest one on which missing kernels work. If the two share most
  // kernels, and each has some that the other lacks, the build has a set of kernels for each GPU.
  void ExcuseReplaced(std::span<MissingKernels> missing) const {
    std::map<int, std::vector<MissingKernels*>> by_nearest_gpu;
    for (MissingKernels& each : missing) {
      if (!LacksCode(each) || SkipsThisGpu(each.built)) continue;
      const ImageKind nearest = std::ranges::min(
          index_.TargetsIn(each.built.Best()), std::less(),
          [&](const ImageKind& target) { return std::abs(target.sm - capability_); });
      by_nearest_gpu[nearest.sm].push_back(&each);
    }
    for (const auto& [other_gpu, groups] : by_nearest_gpu) {
      const PartIndex::TargetSet there = RunsOn(other_gpu);
      const size_t shared = CountWorking([&](const auto& k) { return (k.works_in & there) != 0; });
      const size_t own = CountWorking([&](const auto& k) { return (k.works_in & there) == 0; });
      size_t lacking = 0;
      for (const MissingKernels* each : groups) lacking += each->names.size();
      if (own * kMostReplacedByOne < lacking || shared <= lacking) continue;
      for (MissingKernels* each : groups) each->absence = Absence::kReplaced;
    }
  }

  const MissingQuestion& question_;
  const PartIndex& index_;
  const int capability_;
  // Among the part's targets: those before this GPU's, this GPU's own, those that this GPU runs,
  // and the `a` and `f` targets that this GPU does not run.
  const PartIndex::TargetSet older_;
  const PartIndex::TargetSet own_;
  const PartIndex::TargetSet runs_;
  const PartIndex::TargetSet for_other_gpus_;
};

}  // namespace

bool IsStubForThisOrLaterGpu(const PartIndex& index, const MissingKernels& missing,
                             int compute_capability) {
  const auto is_not_older = [&](const ImageKind& target) {
    return target.sm >= compute_capability;
  };
  return is_not_older(missing.image) ||
         std::ranges::any_of(index.TargetsIn(missing.built.StubIn()), is_not_older);
}

void ExplainMissingKernels(const MissingQuestion& question, std::span<MissingKernels> missing) {
  Explainer(question).Explain(missing);
}

}  // namespace launchgate
