#include "lib/check/recorded_part.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using absl::StrCat;

// The image that a GPU's driver takes from one of a part's fatbins; null if no image fits.
const v1::ImageFacts* ImageOn(const PartIndex& index, int fatbin, int compute_capability) {
  const std::optional<size_t> chosen = ChooseImage(index.kinds[fatbin], compute_capability);
  if (!chosen.has_value()) return nullptr;
  return &AsLoaded(index.part->fatbins(fatbin).images(*chosen), compute_capability);
}

struct NamedFigures {
  // An index into the workload's names.
  uint32_t name = 0;
  const v1::KernelFacts* figures = nullptr;
};

absl::flat_hash_map<std::string_view, NamedFigures> KernelsOf(const v1::Workload& workload,
                                                              const v1::ImageFacts* image) {
  absl::flat_hash_map<std::string_view, NamedFigures> kernels;
  for (int i = 0; image != nullptr && i < image->kernel_names_size(); ++i) {
    const uint32_t name = image->kernel_names(i);
    kernels[workload.kernel_names(name)] = {name,
                                            &workload.kernel_figures(image->kernel_figures(i))};
  }
  return kernels;
}

// Whether a violation comes from launch bounds that differ between the recorded architecture and
// this one. The job's launcher is compiled with the same bounds, and so will pick another block.
bool FollowsFromOtherBounds(v1::Code code, const v1::KernelFacts& now,
                            const v1::KernelFacts& then) {
  if (code == v1::CODE_REQUIRED_BLOCK) {
    return ShapeOf(now.required_block()) != ShapeOf(then.required_block());
  }
  return (code == v1::CODE_THREADS_LAUNCH_BOUNDS || code == v1::CODE_THREADS_REGISTERS) &&
         now.launch_bound_threads() != then.launch_bound_threads();
}

class Replay {
 public:
  Replay(const PartQuestion& question, DeviceRules& rules, GapList& gaps)
      : question_(question),
        rules_(rules),
        gaps_(gaps),
        recording_(question.member.index.part->recording()),
        capability_(CapabilityOf(rules.device().caps())),
        same_architecture_(std::cmp_equal(recording_.compute_capability(), capability_)),
        same_model_(same_architecture_ &&
                    std::cmp_equal(recording_.sm_count(), rules.device().caps().sm_count())) {}

  uint64_t required_bytes() const { return required_bytes_; }

  void ReplayFatbin(int fatbin) {
    const PartIndex& index = question_.member.index;
    const v1::ImageFacts* image = ImageOn(index, fatbin, capability_);
    if (image == nullptr || rules_.Load(image->module()).decision() != v1::DECISION_ADMIT) return;
    auto now = KernelsOf(question_.workload, image);
    auto then =
        KernelsOf(question_.workload, ImageOn(index, fatbin, recording_.compute_capability()));
    v1::ModuleFacts module = image->module();
    // Only a compiler could tell the registers of PTX, and a recording holds no code to compile.
    const bool is_ptx = image->format() == v1::MODULE_FORMAT_PTX;
    if (is_ptx) module.set_stand_in_target(image->target());
    for (const v1::RecordedKernel& recorded : index.part->fatbins(fatbin).recorded_kernels()) {
      const NamedFigures kernel = now[recorded.name()];
      const v1::KernelFacts* before = then[recorded.name()].figures;
      if (kernel.figures == nullptr) {
        if (before == nullptr) gaps_.NotKnown("the job asked for a kernel that the code lacks");
        continue;
      }
      // The job chose its shapes for the real kernel, so they say nothing of this stub.
      if (!same_architecture_ && kernel.figures->stub() != v1::STUB_UNSPECIFIED) continue;
      v1::KernelFacts figures = *kernel.figures;
      if (is_ptx && before != nullptr) {
        figures.set_static_shared_bytes(before->static_shared_bytes());
      }
      ReplayKernel(recorded, module, kernel.name, figures, before != nullptr ? *before : figures);
    }
  }

 private:
  void ReplayKernel(const v1::RecordedKernel& recorded, const v1::ModuleFacts& module,
                    uint32_t name, const v1::KernelFacts& now, const v1::KernelFacts& then) {
    // For each rule, only the launch that is furthest past the limit is reported.
    std::map<std::pair<v1::GapKind, v1::Code>, std::pair<v1::Violation, std::string>> worst;
    for (const v1::RecordedLaunch& launch : recorded.launches()) {
      const v1::Verdict verdict = rules_.Launch(module, now, launch.launch());
      const bool worked = launch.driver_error().empty();
      if (worked) required_bytes_ = std::max(required_bytes_, verdict.residency().required_bytes());
      if (verdict.decision() == v1::DECISION_UNKNOWN && (worked ? !same_model_ : launch.fatal())) {
        gaps_
            .NotKnown(module.stand_in_target().empty()
                          ? std::string_view(verdict.reason())
                          : "a recorded launch rests on the registers that the JIT gives its PTX")
            ->add_kernels(name);
      }
      for (const v1::Violation& violation : verdict.violations()) {
        const v1::GapKind kind = KindOfGap(launch, violation.code(), now, then);
        auto& [known, error] = worst[{kind, violation.code()}];
        if (known.code() != v1::CODE_UNSPECIFIED && known.requested() >= violation.requested()) {
          continue;
        }
        known = violation;
        known.set_message(StrCat(Preface(launch, kind), violation.message()));
        error = verdict.driver_error();
      }
    }
    for (auto& [key, found] : worst) {
      if (key.first == v1::GAP_KIND_JOB_ADAPTS) found.first.clear_fix();
      gaps_.Violated(key.first, found.first, found.second)->add_kernels(name);
    }
  }

  v1::GapKind KindOfGap(const v1::RecordedLaunch& launch, v1::Code code, const v1::KernelFacts& now,
                        const v1::KernelFacts& then) const {
    if (question_.strict) return v1::GAP_KIND_LAUNCH;
    if ((!launch.driver_error().empty() && !launch.fatal()) ||
        FollowsFromOtherBounds(code, now, then)) {
      return v1::GAP_KIND_JOB_ADAPTS;
    }
    // A job sizes a cooperative or clustered grid by the GPU's number of SMs.
    const bool rests_on_sms =
        code == v1::CODE_COOPERATIVE_RESIDENCY || code == v1::CODE_CLUSTER_RESIDENCY;
    return (rests_on_sms ? same_model_ : same_architecture_) ? v1::GAP_KIND_LAUNCH
                                                             : v1::GAP_KIND_MAY_DIFFER;
  }

  std::string_view Preface(const v1::RecordedLaunch& launch, v1::GapKind kind) const {
    if (launch.fatal()) return "the recorded job ended on this: ";
    if (!launch.driver_error().empty()) return "the recorded job went on after this: ";
    return kind == v1::GAP_KIND_JOB_ADAPTS
               ? "it is built for another block here, which the job is likely to use; as recorded: "
               : "as recorded: ";
  }

  const PartQuestion& question_;
  DeviceRules& rules_;
  GapList& gaps_;
  const v1::Recording& recording_;
  const int capability_;
  const bool same_architecture_;
  const bool same_model_;
  uint64_t required_bytes_ = 0;
};

}  // namespace

bool IsNoEvidence(const PartIndex& index, int compute_capability, bool strict) {
  const v1::Recording& recording = index.part->recording();
  return index.part->has_recording() && !strict &&
         std::cmp_not_equal(recording.compute_capability(), compute_capability) &&
         (recording.made_at_run_time() || index.is_nvidia);
}

absl::flat_hash_set<uint32_t> HarmlessStubs(const v1::Workload& workload, const PartIndex& index) {
  const v1::Part& part = *index.part;
  absl::flat_hash_set<uint32_t> stubs;
  if (!part.has_recording()) return stubs;
  for (int fatbin = 0; fatbin < part.fatbins_size(); ++fatbin) {
    const v1::ImageFacts* image = ImageOn(index, fatbin, part.recording().compute_capability());
    for (const auto& [name, kernel] : KernelsOf(workload, image)) {
      const v1::Stub stub = kernel.figures->stub();
      if (stub == v1::STUB_RETURNS || stub == v1::STUB_PRINTS) stubs.insert(kernel.name);
    }
  }
  return stubs;
}

uint64_t ReplayLaunches(const PartQuestion& question, DeviceRules& rules, GapList& gaps) {
  Replay replay(question, rules, gaps);
  for (int i = 0; i < question.member.index.part->fatbins_size(); ++i) replay.ReplayFatbin(i);
  return replay.required_bytes();
}

}  // namespace launchgate
