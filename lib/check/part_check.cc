#include "lib/check/part_check.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/arithmetic.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/check/gaps.h"
#include "lib/check/host_code.h"
#include "lib/check/kernel_fates.h"
#include "lib/check/known_libraries.h"
#include "lib/check/missing_kernels.h"
#include "lib/check/recorded_part.h"
#include "lib/check/remedies.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr std::string_view kNotCompiled = "PTX has no figures until it is compiled";
constexpr std::string_view kDesktopCubin =
    "whether a Jetson runs a desktop GPU's cubin depends on its driver";

class PartChecker {
 public:
  PartChecker(const PartQuestion& question, DeviceRules& rules)
      : question_(question),
        member_(question.member),
        index_(question.member.index),
        role_(question.member.role),
        listed_launch_(question.member.listed_launch),
        part_(*index_.part),
        rules_(rules),
        capability_(CapabilityOf(rules.device().caps())),
        gaps_(index_, rules),
        need_(part_),
        harmless_stubs_(HarmlessStubs(question.workload, index_)) {
    check_.set_part(index_.number);
  }

  PartAnswer Run() {
    if (!part_.error().empty()) {
      if (question_.asked.empty()) gaps_.NotKnown("cannot be read: " + part_.error());
      AddAskedLaunches();
    } else if (CheckHostCode()) {
      CheckCompiler();
      if (!member_.is_only_compiler()) CheckGpuCode();
    }
    answer_.driver.Raise(need_.Total());
    gaps_.MoveTo(&check_);
    AddReasons();
    answer_.effect = DecideGaps();
    check_.set_decision(DecisionOf(answer_.effect));
    return std::move(answer_);
  }

 private:
  void CheckCompiler() {
    if (!member_.compiler.has_value()) return;
    if (auto gap = FindCompilerGap(*member_.compiler, rules_)) gaps_.Add(*std::move(gap));
  }

  void CheckGpuCode() {
    if (IsNoEvidence(index_, capability_, question_.strict)) return CheckOnlyToolkit();
    for (int i = 0; i < part_.fatbins_size(); ++i) CheckFatbin(part_.fatbins(i), index_.kinds[i]);
    AddUpKernels();
    if (!question_.asked.empty()) AddAskedLaunches();
    if (!part_.has_recording()) return;
    answer_.required_bytes =
        std::max(answer_.required_bytes, ReplayLaunches(question_, rules_, gaps_));
  }

  // For a recording that says nothing of this GPU's kernels, only the CUDA release can be judged.
  void CheckOnlyToolkit() {
    int release = 0;
    for (const v1::FatbinFacts& fatbin : part_.fatbins()) {
      for (const v1::ImageFacts& image : fatbin.images()) {
        release = std::max(release, ParseVersion(image.module().toolkit_version()));
      }
    }
    answer_.driver.Raise(NeedOfToolkit(part_, release));
    v1::ModuleFacts module;
    module.set_toolkit_version(VersionText(release));
    const v1::Verdict& verdict = rules_.Load(module);
    check_.set_no_evidence(verdict.decision() != v1::DECISION_REJECT);
    if (check_.no_evidence()) return;
    gaps_.Violated(v1::GAP_KIND_LOAD, verdict.violations(0), verdict.driver_error());
  }

  // Returns false if the host code surely does not run, so that no fatbin reaches the driver.
  bool CheckHostCode() {
    const std::optional<v1::Gap> gap = FindHostGap(part_, question_.processor, rules_);
    if (!gap.has_value()) return true;
    gaps_.Add(*gap);
    if (gap->kind() == v1::GAP_KIND_NOT_KNOWN) return true;
    const bool other_processor = gap->kind() == v1::GAP_KIND_PROCESSOR;
    reasons_[other_processor ? "built for " + part_.processor() : gap->violation().message()] =
        part_.fatbins_size();
    check_.set_fatbins_that_fail(part_.fatbins_size());
    // A newer driver alone would not help, so the missing code is told as well.
    if (!other_processor && question_.asked.empty() && NeedsAnotherToolkit()) AddGapsOfKernels();
    return false;
  }

  // The part has no code for this GPU, and the part's CUDA release cannot make any.
  bool NeedsAnotherToolkit() const {
    return !member_.is_only_compiler() && !part_.has_recording() &&
           RemedyForToolkit(index_.toolkit, capability_) != v1::GAP_REMEDY_UNSPECIFIED &&
           std::ranges::none_of(index_.targets, [&](const ImageKind& target) {
             return WhyExcluded(target, capability_).empty() || MayRunOnTegra(target, capability_);
           });
  }

  void AddAskedLaunches() {
    absl::flat_hash_map<std::string_view, uint32_t> names;
    for (const auto& [name, kernel] : index_.kernels) {
      names[question_.workload.kernel_names(name)] = name;
    }
    for (const v1::Verdict* verdict : question_.asked) {
      answer_.required_bytes =
          std::max(answer_.required_bytes, verdict->residency().required_bytes());
      if (listed_launch_ != nullptr) *check_.mutable_launch_verdict() = *verdict;
      const auto name = names.find(verdict->kernel());
      if (name == names.end()) {
        GapsOf(v1::GAP_KIND_LAUNCH, *verdict);
      } else if (role_ == Role::kLaunched || fates_[name->second].fate != Fate::kNoCode) {
        // A kernel with no code for this GPU has its gap already.
        AddGaps(v1::GAP_KIND_LAUNCH, *verdict, name->second);
      }
    }
  }

  void CheckFatbin(const v1::FatbinFacts& fatbin, std::span<const ImageKind> kinds) {
    const std::optional<size_t> chosen = ChooseImage(kinds, capability_);
    if (!chosen.has_value()) return CheckFatbinWithNoImage(fatbin, kinds);
    const v1::ImageFacts& image = fatbin.images(*chosen);
    const v1::ImageFacts& loaded = AsLoaded(image, capability_);
    if (HasKernels(image)) need_.AddChosen(fatbin, image, NeedOfImage(part_, image));
    const v1::Verdict& verdict = rules_.Load(loaded.module());
    if (verdict.decision() == v1::DECISION_REJECT) {
      check_.set_fatbins_that_fail(check_.fatbins_that_fail() + 1);
      ++reasons_[verdict.violations(0).message()];
      for (int i = 0; i < image.kernel_names_size(); ++i) {
        SetFate(image.kernel_names(i),
                {.fate = Fate::kFailsToLoad,
                 .verdict = &verdict,
                 .stub = question_.workload.kernel_figures(image.kernel_figures(i)).stub(),
                 .image = kinds[*chosen]});
      }
    } else if (!loaded.unknown_reason().empty()) {
      SetUnknown(image, loaded.unknown_reason());
    } else if (verdict.decision() != v1::DECISION_ADMIT) {
      SetUnknown(image, verdict.reason());
    } else {
      check_.set_fatbins_that_load(check_.fatbins_that_load() + 1);
      if (HasKernels(image)) CheckKernels(image, loaded, kinds[*chosen]);
    }
  }

  void CheckFatbinWithNoImage(const v1::FatbinFacts& fatbin, std::span<const ImageKind> kinds) {
    PartIndex::TargetSet targets = 0;
    for (size_t i = 0; i < kinds.size(); ++i) {
      if (MayRunOnTegra(kinds[i], capability_)) return SetUnknown(fatbin.images(i), kDesktopCubin);
      targets |= index_.SetOf(kinds[i]);
    }
    check_.set_fatbins_that_fail(check_.fatbins_that_fail() + 1);
    ++built_only_for_[targets];
  }

  void SetUnknown(const v1::ImageFacts& image, std::string_view why) {
    check_.set_fatbins_unknown(check_.fatbins_unknown() + 1);
    ++reasons_[StrCat("unknown: ", why)];
    for (const uint32_t name : image.kernel_names()) {
      SetFate(name, {.fate = Fate::kNotKnown, .why = why});
    }
  }

  void SetFate(uint32_t name, const KernelFate& fate) {
    KernelFate& known = fates_[name];
    if (fate.fate > known.fate) known = fate;
  }

  void CheckKernels(const v1::ImageFacts& image, const v1::ImageFacts& loaded,
                    const ImageKind& kind) {
    const bool native = kind.format == v1::MODULE_FORMAT_CUBIN;
    const bool has_figures = native || &loaded != &image;
    if (native) {
      check_.set_native(true);
    } else {
      check_.set_jit_bytes(SaturatingSum(check_.jit_bytes(), std::max<uint64_t>(image.bytes(), 1)));
    }
    answer_.required_bytes = std::max(answer_.required_bytes, loaded.module().global_bytes());
    for (int i = 0; i < loaded.kernel_names_size(); ++i) {
      const uint32_t name = loaded.kernel_names(i);
      const uint32_t figures = loaded.kernel_figures(i);
      KernelFate fate{native ? Fate::kNative : Fate::kJit};
      if (const v1::Stub stub = question_.workload.kernel_figures(figures).stub();
          stub != v1::STUB_UNSPECIFIED && !IsEmptyOnPurpose(name, stub)) {
        fate = {.fate = Fate::kStub, .stub = stub, .image = kind};
      }
      const bool needs_launch = question_.asked.empty() && (fate.fate != Fate::kStub || IsMeant());
      if (needs_launch && has_figures) {
        CheckLaunch(loaded.module(), name, figures, &fate);
      } else if (needs_launch && (question_.must_pass_launch || listed_launch_ != nullptr)) {
        AddNotKnown(kNotCompiled, name, v1::MISSING_FACT_COMPILED_PTX);
      }
      SetFate(name, fate);
    }
  }

  bool IsEmptyOnPurpose(uint32_t name, v1::Stub stub) const {
    if (harmless_stubs_.contains(name)) return stub == v1::STUB_RETURNS || stub == v1::STUB_PRINTS;
    const auto kernel = index_.kernels.find(name);
    return stub == v1::STUB_RETURNS && kernel != index_.kernels.end() &&
           kernel->second.works_in == 0 && IsOfCubOrThrust(question_.workload.kernel_names(name));
  }

  void CheckLaunch(const v1::ModuleFacts& module, uint32_t name, uint32_t figures,
                   KernelFate* fate) {
    if (const v1::Launch* listed = listed_launch_) {
      if (check_.has_launch_verdict() ||
          question_.workload.kernel_names(name) != listed->kernel()) {
        return;
      }
      *check_.mutable_launch_verdict() = rules_.ListedLaunch(module, figures, *listed);
      answer_.required_bytes = check_.launch_verdict().residency().required_bytes();
      return AddGaps(v1::GAP_KIND_LAUNCH, check_.launch_verdict(), name);
    }
    if (module.relocatable() && question_.linked_somewhere[name]) return;
    const v1::Verdict& verdict = rules_.OpenLaunch(module, figures);
    if (question_.must_pass_launch) {
      for (const v1::Violation& violation : verdict.violations()) {
        gaps_.AddFailedDemand(violation, verdict.driver_error(), name);
      }
      if (verdict.decision() == v1::DECISION_UNKNOWN) AddNotKnown(verdict.reason(), name);
      return;
    }
    if (IsMeant()) AddGaps(v1::GAP_KIND_CANNOT_LAUNCH, verdict, name);
    if (verdict.decision() == v1::DECISION_REJECT) *fate = {Fate::kCannotLaunch, &verdict};
  }

  // A gap for each of a verdict's violations, or for its being unknown.
  const std::vector<v1::Gap*>& GapsOf(v1::GapKind kind, const v1::Verdict& verdict) {
    const auto [entry, is_new] = gaps_by_cause_.try_emplace(&verdict);
    std::vector<v1::Gap*>& gaps = entry->second;
    for (int i = 0; is_new && i < verdict.violations_size(); ++i) {
      gaps.push_back(gaps_.Violated(kind, verdict.violations(i), verdict.driver_error()));
    }
    if (is_new && verdict.decision() == v1::DECISION_UNKNOWN) {
      gaps.push_back(gaps_.NotKnown(verdict.reason()));
    }
    return gaps;
  }

  void AddGaps(v1::GapKind kind, const v1::Verdict& verdict, uint32_t name) {
    for (v1::Gap* gap : GapsOf(kind, verdict)) gap->add_kernels(name);
  }

  // The text of `why` must outlive the checker.
  void AddNotKnown(std::string_view why, uint32_t name, v1::MissingFact missing = {}) {
    std::vector<v1::Gap*>& gaps = gaps_by_cause_[why.data()];
    if (gaps.empty()) gaps.push_back(gaps_.NotKnown(why, missing));
    gaps[0]->add_kernels(name);
  }

  // Whether the caller means each kernel of the part, and not only those that a job will call.
  bool IsMeant() const { return role_ == Role::kAlone || role_ == Role::kLaunched; }

  bool AnyKernelWorks() const {
    if (index_.is_nvidia) return check_.native() || check_.jit_bytes() != 0;
    return check_.native_kernels() + check_.jit_kernels() != 0;
  }

  void AddUpKernels() {
    if (index_.all_kernels_read) {
      check_.set_native_kernels(CountOf(fates_, Fate::kNative));
      check_.set_jit_kernels(CountOf(fates_, Fate::kJit));
    } else if (question_.must_pass_launch) {
      gaps_.NotKnown("this library's kernels were not read, so they cannot be held to a launch");
    }
    if (question_.asked.empty()) CheckKernelsExist();
    // The PTX in NVIDIA's libraries is mostly for other GPUs, or for the library's own compiler.
    if (index_.is_nvidia && check_.native()) check_.clear_jit_bytes();
    if (index_.is_nvidia && AnyKernelWorks() && !part_.has_recording()) return;
    AddGapsOfKernels();
  }

  void AddGapsOfKernels() {
    KernelGroups groups = GroupByFate(index_, fates_, AnyKernelWorks(), IsMeant());
    if (question_.asked.empty()) {
      for (const auto& [name, fate] : groups.failing) AddGapsOfFailing(name, fate);
    }
    ExplainMissingKernels({index_, capability_, groups.working, IsMeant()}, groups.missing);
    for (const MissingKernels& each : groups.missing) {
      gaps_.Missing(each)->mutable_kernels()->Add(each.names.begin(), each.names.end());
    }
  }

  void AddGapsOfFailing(uint32_t name, const KernelFate& fate) {
    if (fate.fate == Fate::kNotKnown) {
      AddNotKnown(fate.why, name);
    } else if (fate.verdict != nullptr) {
      const bool loads = fate.fate == Fate::kCannotLaunch;
      AddGaps(loads ? v1::GAP_KIND_CANNOT_LAUNCH : v1::GAP_KIND_LOAD, *fate.verdict, name);
    }
  }

  void CheckKernelsExist() {
    if (listed_launch_ != nullptr && std::ranges::none_of(index_.kernels, [&](const auto& kernel) {
          return question_.workload.kernel_names(kernel.first) == listed_launch_->kernel();
        })) {
      gaps_.KernelNotFound(listed_launch_->kernel());
    } else if (!index_.kernels.empty() || (member_.is_host_code() && part_.fatbins().empty())) {
      return;
    } else if (std::ranges::count(index_.targets, v1::MODULE_FORMAT_LTO, &ImageKind::format) != 0) {
      gaps_.NotKnown(
          "it has only link-time code, and no kernel until it is linked: check the result");
    } else if (role_ == Role::kAlone) {
      gaps_.NoKernel();
    } else {
      gaps_.NotKnown(
          "it has no kernel; if it should, the device link (nvcc -dlink) may have been for other "
          "targets than the objects");
    }
  }

  void AddReasons() {
    for (const auto& [targets, count] : built_only_for_) {
      reasons_["built only for " + index_.Text(targets)] += count;
    }
    std::vector<std::pair<std::string, uint32_t>> sorted(reasons_.begin(), reasons_.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, uint32_t>::second);
    for (const auto& [reason, count] : sorted) {
      v1::ReasonCount* entry = check_.add_reasons();
      entry->set_fatbins(count);
      entry->set_reason(Printable(reason, 1000));
    }
  }

  // Gives each gap its decision, and returns the worst effect.
  Effect DecideGaps() {
    // With these gaps a kernel may still work, or at least launch.
    constexpr std::array kMayWork = {v1::GAP_KIND_NOT_KNOWN, v1::GAP_KIND_MAY_DIFFER,
                                     v1::GAP_KIND_STUB, v1::GAP_KIND_FOR_OTHER_GPUS};
    const bool may_work =
        AnyKernelWorks() || check_.no_evidence() || check_.gaps().empty() ||
        std::ranges::count(question_.asked, v1::DECISION_ADMIT, &v1::Verdict::decision) != 0 ||
        std::ranges::any_of(check_.gaps(), [&](const v1::Gap& gap) {
          return std::ranges::count(kMayWork, gap.kind()) != 0;
        });
    const Effect least =
        may_work ? Effect::kWarning : EffectOfNoWorkingKernel(role_, question_.strict);
    Effect worst = least;
    for (v1::Gap& gap : *check_.mutable_gaps()) {
      const Effect effect = std::max(least, EffectOf(role_, gap.kind(), question_.strict));
      gap.set_decision(DecisionOf(effect));
      worst = std::max(worst, effect);
    }
    return worst;
  }

  const PartQuestion& question_;
  const Member& member_;
  const PartIndex& index_;
  const Role role_;
  const v1::Launch* const listed_launch_;
  const v1::Part& part_;
  DeviceRules& rules_;
  const int capability_;
  PartAnswer answer_;
  v1::PartCheck& check_ = answer_.check;
  GapList gaps_;
  PartNeed need_;
  const absl::flat_hash_set<uint32_t> harmless_stubs_;
  KernelFates fates_;
  // Gaps by the address of their verdict or reason, which thousands of kernels can share.
  absl::flat_hash_map<const void*, std::vector<v1::Gap*>> gaps_by_cause_;
  // How many fatbins fail or are unknown, by their targets and by the reason.
  std::map<PartIndex::TargetSet, uint32_t> built_only_for_;
  std::map<std::string, uint32_t> reasons_;
};

}  // namespace

PartAnswer CheckPart(const PartQuestion& question, DeviceRules& rules) {
  return PartChecker(question, rules).Run();
}

const v1::ImageFacts& AsLoaded(const v1::ImageFacts& image, int compute_capability) {
  const auto found = std::ranges::find(image.compiled(), static_cast<uint32_t>(compute_capability),
                                       &v1::ImageFacts::compiled_for);
  return found != image.compiled().end() ? *found : image;
}

}  // namespace launchgate
