#include "lib/check/check.h"

#include <algorithm>

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/brief.h"
#include "lib/check/driver_need.h"
#include "lib/check/host_code.h"
#include "lib/check/kernel_filter.h"
#include "lib/check/package_rules.h"
#include "lib/check/part_check.h"
#include "lib/check/roles.h"
#include "lib/check/validate.h"
#include "lib/device/caps.h"
#include "lib/policy/plan.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

using absl::StrCat;

// By part: the verdicts on the launches that were asked on one device.
using VerdictsByPart = absl::flat_hash_map<uint32_t, std::vector<const v1::Verdict*>>;

class Checker {
 public:
  Checker(const v1::Workload& workload, const v1::CheckOptions& options,
          std::vector<Member> members, int64_t most_gaps)
      : workload_(workload),
        options_(options),
        members_(std::move(members)),
        packages_(members_, options),
        linked_somewhere_(workload.kernel_names_size()),
        gaps_left_(most_gaps) {
    std::vector<const v1::Part*> parts;
    for (const Member& member : members_) MarkLinkedKernels(*parts.emplace_back(member.index.part));
    run_time_note_ = RunTimeKernelsNote(parts);
  }

  // Once this is true, the answers are empty.
  bool has_too_many_gaps() const { return gaps_left_ < 0; }

  DriverNeed LeastNeed() const { return packages_.LeastNeed(); }

  v1::DeviceCheck OnDevice(const v1::Device& device, const LaunchSpec& spec,
                           const VerdictsByPart& asked) {
    v1::DeviceCheck check;
    if (IsUsable(device)) {
      check = WithDriver(device, options_.launch(), asked);
      if (check.verdict().decision() != v1::DECISION_ADMIT && asked.empty())
        TryCompatDriver(device, spec, &check);
    } else {
      check.mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
      check.mutable_verdict()->set_reason(WhyUnusable(device));
    }
    WriteDeviceBasis(device, check.mutable_verdict()->mutable_basis());
    *check.mutable_driver() = DriverOf(device, spec);
    const auto title = [](const std::string& name) { return Printable(QualifiedName(name), 200); };
    WriteBrief(workload_, title, &check);
    return check;
  }

 private:
  v1::DriverVersion DriverOf(const v1::Device& device, const LaunchSpec& spec) const {
    v1::DriverVersion driver;
    if (spec.driver_cuda_version == 0) {
      driver.set_version(device.caps().driver_version());
      driver.set_cuda_version(device.caps().driver_cuda_version());
      return driver;
    }
    driver.set_cuda_version(VersionText(spec.driver_cuda_version));
    const std::string& given = options_.launch().driver_cuda_version();
    if (ParseVersion(given) != spec.driver_cuda_version) driver.set_version(Printable(given, 32));
    return driver;
  }

  void MarkLinkedKernels(const v1::Part& part) {
    for (const v1::FatbinFacts& fatbin : part.fatbins()) {
      for (const v1::ImageFacts& image : fatbin.images()) {
        if (image.format() != v1::MODULE_FORMAT_CUBIN || image.module().relocatable()) continue;
        for (const uint32_t name : image.kernel_names()) linked_somewhere_[name] = true;
      }
    }
  }

  v1::DeviceCheck WithDriver(const v1::Device& device, const v1::Launch& launch,
                             const VerdictsByPart& asked) {
    // CheckFacts has validated the launch.
    DeviceRules rules(device, workload_, launch, *ParseOpenLaunch(launch),
                      options_.assume_idle() ? Conditions{} : ConditionsOf(device));
    const bool demands = IsDemand(launch);
    v1::DeviceCheck check;
    std::vector<PartAnswer> answers;
    for (const Member& member : members_) {
      const auto own = asked.find(member.index.number);
      const PartAnswer& answer = answers.emplace_back(CheckPart(
          {workload_, member, HostProcessor(options_, device), options_.strict(),
           demands && !member.is_bystander(), linked_somewhere_,
           own != asked.end() ? std::span(own->second) : std::span<const v1::Verdict* const>()},
          rules));
      gaps_left_ -= answer.check.gaps_size() + answer.check.reasons_size();
      if (has_too_many_gaps()) return check;
    }
    packages_.AddUp(CapabilityOf(device.caps()), std::move(answers), &check);
    if (std::ranges::any_of(check.parts(), &v1::PartCheck::no_evidence)) {
      check.add_notes(StrCat(
          "NVIDIA's kernels and code made at run time are no evidence, being recorded on another "
          "architecture",
          std::ranges::none_of(check.parts(), &v1::PartCheck::counts)
              ? ", and the job used no other: record it on this one"
              : ""));
    }
    if (!run_time_note_.empty()) check.add_notes(run_time_note_);
    return check;
  }

  // Judges again with the workload's own libcuda, if newer than the node's. Keeps the better
  // answer.
  void TryCompatDriver(const v1::Device& device, const LaunchSpec& spec, v1::DeviceCheck* check) {
    v1::Launch launch = options_.launch();
    launch.set_driver_cuda_version(workload_.compat_driver());
    const int compat = ParseOpenLaunch(launch).value_or(LaunchSpec()).driver_cuda_version;
    const int node = spec.driver_cuda_version != 0
                         ? spec.driver_cuda_version
                         : ParseVersion(device.caps().driver_cuda_version());
    if (node == 0 || compat <= node || node < NeedOfGpu(CapabilityOf(device.caps())).cuda) return;
    v1::DeviceCheck with_compat = WithDriver(device, launch, {});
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
  const std::vector<Member> members_;
  const PackageRules packages_;
  std::vector<bool> linked_somewhere_;
  std::string run_time_note_;
  int64_t gaps_left_;
};

}  // namespace

absl::StatusOr<v1::CheckWorkloadResponse> CheckFacts(const v1::Workload& given,
                                                     const v1::CheckOptions& options,
                                                     std::span<const v1::Device> devices,
                                                     const AskedLaunches& asked,
                                                     int64_t most_gaps) {
  ABSL_RETURN_IF_ERROR(ValidateWorkload(given));
  std::optional<v1::Workload> filtered;
  if (!options.ignore_kernels().empty()) {
    ABSL_ASSIGN_OR_RETURN(filtered, WithoutKernels(given, [&](const std::string& name) {
                            return MatchesAny(options.ignore_kernels(), name) ||
                                   MatchesAny(options.ignore_kernels(), QualifiedName(name));
                          }));
  }
  const v1::Workload& workload = filtered.has_value() ? *filtered : given;
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseOpenLaunch(options.launch()));
  ABSL_ASSIGN_OR_RETURN(std::vector<Member> members,
                        ChooseMembers(workload, options, !asked.empty()));
  Checker checker(workload, options, std::move(members), most_gaps);
  std::vector<VerdictsByPart> asked_on(devices.size());
  for (const v1::LaunchResult& result : asked) {
    if (result.device() >= devices.size()) continue;
    asked_on[result.device()][result.part()].push_back(&result.verdict());
  }
  v1::CheckWorkloadResponse response;
  response.set_decision(v1::DECISION_ADMIT);
  *response.mutable_oldest_driver() = checker.LeastNeed().ToMessage();
  for (size_t i = 0; i < devices.size(); ++i) {
    const v1::DeviceCheck& check = *response.add_devices() =
        checker.OnDevice(devices[i], spec, asked_on[i]);
    if (checker.has_too_many_gaps()) {
      return absl::OutOfRangeError(StrCat("the answer would have over ", most_gaps, " gaps"));
    }
    response.set_decision(Worse(response.decision(), check.verdict().decision()));
  }
  return response;
}

}  // namespace launchgate
