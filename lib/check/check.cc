#include "lib/check/check.h"

#include <algorithm>

#include "lib/base/architectures.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/brief.h"
#include "lib/check/decision.h"
#include "lib/check/forward_compatibility.h"
#include "lib/check/part_check.h"
#include "lib/check/validate.h"
#include "lib/device/caps.h"
#include "lib/policy/plan.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

using absl::StrCat;

bool MatchesAny(const google::protobuf::RepeatedPtrField<std::string>& globs,
                const std::string& path) {
  return std::ranges::any_of(globs,
                             [&](const std::string& glob) { return MatchesGlob(glob, path); });
}

bool HasGap(const v1::PartCheck& check, v1::GapKind kind) {
  return std::ranges::count(check.gaps(), kind, &v1::Gap::kind) != 0;
}

// A part that is judged.
struct Member {
  bool is_triton() const { return index.part->kind() == v1::PART_KIND_TRITON_KERNEL; }
  bool is_recorded() const { return index.part->has_recording(); }
  bool is_unreadable() const { return !index.part->error().empty(); }
  bool sets_oldest_driver() const { return counts || is_recorded(); }

  PartIndex index;
  bool required = false;
  bool counts = true;
  // It has no kernel, and others do. It is listed only where its host code cannot run.
  bool host_only = false;
  const v1::Launch* launch = nullptr;
};

// The decision on several parts.
class Tally {
 public:
  void Add(v1::Decision decision, bool reject_is_final) {
    any_ = true;
    all_admitted_ &= decision == v1::DECISION_ADMIT;
    all_rejected_ &= decision == v1::DECISION_REJECT;
    final_reject_ |= decision == v1::DECISION_REJECT && reject_is_final;
  }

  bool empty() const { return !any_; }

  v1::Decision decision() const {
    if (empty()) return v1::DECISION_UNKNOWN;
    if (all_admitted_) return v1::DECISION_ADMIT;
    return all_rejected_ || final_reject_ ? v1::DECISION_REJECT : v1::DECISION_UNKNOWN;
  }

 private:
  bool any_ = false;
  bool all_admitted_ = true;
  bool all_rejected_ = true;
  bool final_reject_ = false;
};

class Checker {
 public:
  Checker(const v1::Workload& workload, const v1::CheckOptions& options, int64_t most_gaps)
      : workload_(workload),
        options_(options),
        linked_somewhere_(workload.kernel_names_size()),
        gaps_left_(most_gaps) {}

  // The answers are then not whole.
  bool has_too_many_gaps() const { return gaps_left_ < 0; }

  absl::Status ChooseMembers() {
    for (const std::string& glob : options_.require()) {
      if (std::ranges::none_of(workload_.parts(), [&](const v1::Part& part) {
            return MatchesGlob(glob, part.path());
          })) {
        return absl::InvalidArgumentError(StrCat("no part with GPU code matches the required ",
                                                 Printable(glob, 200),
                                                 "; a glob must match a whole path, such as ",
                                                 Printable(workload_.parts(0).path(), 200)));
      }
    }
    std::vector<const v1::Launch*> launches(workload_.parts_size());
    for (const v1::BatchItem& item : workload_.launches()) launches[item.module()] = &item.launch();
    for (int i = 0; i < workload_.parts_size(); ++i) {
      const v1::Part& part = workload_.parts(i);
      if (IsIgnored(options_, part.path())) continue;
      members_.push_back({.index = PartIndex(workload_, i),
                          .required = MatchesAny(options_.require(), part.path()),
                          .launch = launches[i]});
      MarkLinkedKernels(part);
    }
    if (members_.empty()) return absl::InvalidArgumentError("every part with GPU code is ignored");
    ChooseWhoCounts();
    return absl::OkStatus();
  }

  DriverNeed LeastNeed() const {
    DriverNeed need;
    size_t kernels = 0;
    for (const Member& member : members_) {
      const DriverNeed own =
          member.sets_oldest_driver() ? LeastNeedOfPart(*member.index.part) : DriverNeed();
      // Of the parts that need as much, the largest is named.
      if (std::pair(own.cuda, member.index.kernels.size()) > std::pair(need.cuda, kernels)) {
        need = own;
        kernels = member.index.kernels.size();
      }
    }
    return need;
  }

  v1::DeviceCheck OnDevice(const v1::Device& device, const LaunchSpec& spec) {
    v1::DeviceCheck check;
    if (IsUsable(device)) {
      check = WithDriver(device, options_.launch());
      if (check.verdict().decision() != v1::DECISION_ADMIT) TryCompatDriver(device, spec, &check);
    } else {
      check.mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
      check.mutable_verdict()->set_reason(WhyUnusable(device));
    }
    WriteDeviceBasis(device, check.mutable_verdict()->mutable_basis());
    WriteBrief(workload_, [](const std::string& name) { return Printable(name, 200); }, &check);
    return check;
  }

 private:
  void MarkLinkedKernels(const v1::Part& part) {
    for (const v1::FatbinFacts& fatbin : part.fatbins()) {
      for (const v1::ImageFacts& image : fatbin.images()) {
        if (image.format() != v1::MODULE_FORMAT_CUBIN || image.module().relocatable()) continue;
        for (const uint32_t name : image.kernel_names()) linked_somewhere_[name] = true;
      }
    }
  }

  void ChooseWhoCounts() {
    const auto has_kernels = [](const Member& member) { return !member.index.kernels.empty(); };
    if (std::ranges::any_of(members_, has_kernels)) {
      for (Member& member : members_) {
        member.host_only = !has_kernels(member) && !member.is_unreadable() && !member.required &&
                           !member.is_recorded();
      }
    }
    const bool has_own_code = std::ranges::any_of(members_, [&](const Member& member) {
      return has_kernels(member) && !member.index.is_nvidia && !member.is_triton();
    });
    for (Member& member : members_) {
      member.counts =
          !member.index.is_nvidia || !has_own_code || member.required || member.is_unreadable();
    }
    only_triton_ = std::ranges::all_of(
        members_, [](const Member& member) { return member.is_triton() || member.host_only; });
  }

  bool Counts(const Member& member, const v1::PartCheck& part, bool demands) const {
    if (member.is_recorded()) return !part.no_evidence();
    if (options_.strict() && part.decision() == v1::DECISION_REJECT) return true;
    if (!member.is_triton() || only_triton_ || member.required || member.is_unreadable()) {
      return member.counts;
    }
    // Triton compiles again where its cache has no cubin for the GPU.
    return part.native() || (demands && part.jit_bytes() != 0);
  }

  bool RejectIsFinal(const Member& member, const v1::PartCheck& part, bool demands) const {
    // A cached Triton kernel that does not launch is not final: the autotuner passes over those.
    const bool fails_demand = demands && HasGap(part, v1::GAP_KIND_LAUNCH);
    return member.required || member.is_recorded() || options_.strict() || only_triton_ ||
           fails_demand;
  }

  v1::DeviceCheck WithDriver(const v1::Device& device, const v1::Launch& launch) {
    // The launch has been parsed before.
    DeviceRules rules(device, workload_, launch, *ParseOpenLaunch(launch),
                      options_.assume_idle() ? Conditions{} : ConditionsOf(device));
    const bool demands = IsDemand(launch);
    v1::DeviceCheck check;
    Tally tally;
    DriverNeed need;
    uint64_t required_bytes = 0;
    const std::string& processor =
        options_.processor().empty() ? device.processor() : options_.processor();
    for (const Member& member : members_) {
      PartAnswer answer = CheckPart({workload_, member.index, processor, options_.strict(),
                                     demands && member.counts, linked_somewhere_, member.launch},
                                    rules);
      gaps_left_ -= answer.check.gaps_size() + answer.check.reasons_size();
      if (has_too_many_gaps()) break;
      if (member.sets_oldest_driver()) need.Raise(answer.driver);
      if (member.host_only && answer.check.decision() != v1::DECISION_REJECT) continue;
      v1::PartCheck& part = *check.add_parts() = std::move(answer.check);
      part.set_counts(Counts(member, part, demands));
      if (!part.counts()) continue;
      tally.Add(part.decision(), RejectIsFinal(member, part, demands));
      required_bytes = std::max(required_bytes, answer.required_bytes);
    }
    if (std::ranges::any_of(check.parts(), &v1::PartCheck::no_evidence)) {
      check.add_notes(StrCat(
          "NVIDIA's kernels and code made at run time are no evidence, being recorded on another "
          "architecture",
          tally.empty() ? ", and the job used no other: record it on this one" : ""));
    }
    need.Raise(NeedOfGpu(CapabilityOf(device.caps())));
    *check.mutable_oldest_driver() = need.ToMessage();
    check.mutable_verdict()->set_decision(tally.decision());
    check.mutable_verdict()->mutable_residency()->set_required_bytes(required_bytes);
    return check;
  }

  // Takes the answer with the workload's own libcuda, if that is the newer one and does better.
  void TryCompatDriver(const v1::Device& device, const LaunchSpec& spec, v1::DeviceCheck* check) {
    v1::Launch launch = options_.launch();
    launch.set_driver_cuda_version(workload_.compat_driver());
    const int compat = ParseOpenLaunch(launch).value_or(LaunchSpec()).driver_cuda_version;
    const int node = spec.driver_cuda_version != 0
                         ? spec.driver_cuda_version
                         : ParseVersion(device.caps().driver_cuda_version());
    if (node == 0 || compat <= node || node < NeedOfGpu(CapabilityOf(device.caps())).cuda) return;
    v1::DeviceCheck with_compat = WithDriver(device, launch);
    if (Severity(with_compat.verdict().decision()) >= Severity(check->verdict().decision())) return;
    *check = std::move(with_compat);
    const bool supported = CompatIsSupported(device, node, compat);
    if (!supported) check->mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
    check->add_notes(StrCat(
        "the node's driver (CUDA ", VersionText(node),
        ") is too old, so this rests on the image's own libcuda ", workload_.compat_driver(),
        " (cuda-compat)",
        supported ? ""
                  : ", which NVIDIA supports only on data-centre GPUs with a production driver"));
  }

  const v1::Workload& workload_;
  const v1::CheckOptions& options_;
  std::vector<Member> members_;
  std::vector<bool> linked_somewhere_;
  bool only_triton_ = false;
  int64_t gaps_left_;
};

}  // namespace

absl::StatusOr<v1::CheckWorkloadResponse> CheckFacts(const v1::Workload& workload,
                                                     const v1::CheckOptions& options,
                                                     std::span<const v1::Device> devices,
                                                     int64_t most_gaps) {
  ABSL_RETURN_IF_ERROR(ValidateWorkload(workload));
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseOpenLaunch(options.launch()));
  Checker checker(workload, options, most_gaps);
  ABSL_RETURN_IF_ERROR(checker.ChooseMembers());
  v1::CheckWorkloadResponse response;
  response.set_decision(v1::DECISION_ADMIT);
  *response.mutable_oldest_driver() = checker.LeastNeed().ToMessage();
  for (const v1::Device& device : devices) {
    const v1::DeviceCheck& check = *response.add_devices() = checker.OnDevice(device, spec);
    if (checker.has_too_many_gaps()) {
      return absl::OutOfRangeError(StrCat("the answer would have over ", most_gaps, " gaps"));
    }
    response.set_decision(Worse(response.decision(), check.verdict().decision()));
  }
  return response;
}

bool IsIgnored(const v1::CheckOptions& options, const std::string& path) {
  return MatchesAny(options.ignore(), path) && !MatchesAny(options.require(), path);
}

bool IsDemand(v1::Launch launch) {
  launch.clear_kernel();
  launch.clear_driver_cuda_version();
  return launch.ByteSizeLong() != 0;
}

}  // namespace launchgate
