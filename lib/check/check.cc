#include "lib/check/check.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/brief.h"
#include "lib/check/container_check.h"
#include "lib/check/driver_need.h"
#include "lib/check/host_code.h"
#include "lib/check/kernel_filter.h"
#include "lib/check/package_rules.h"
#include "lib/check/part_check.h"
#include "lib/check/roles.h"
#include "lib/check/start_drivers.h"
#include "lib/check/validate.h"
#include "lib/device/caps.h"
#include "lib/policy/plan.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

using absl::StrCat;

// By part: the verdicts on the launches that were asked on one device.
using VerdictsByPart = absl::flat_hash_map<uint32_t, std::vector<const v1::Verdict*>>;

// Judges what the hosts with one processor take of a workload.
class Checker {
 public:
  // `gaps_left` goes down with each gap. Once it is below 0, the answers are empty.
  Checker(const v1::Workload& workload, const v1::CheckOptions& options,
          const HostPlatform& platform, std::vector<Member> members, int64_t& gaps_left)
      : workload_(workload),
        options_(options),
        members_(std::move(members)),
        packages_(members_, options),
        containers_(workload, options, platform, members_),
        linked_somewhere_(workload.kernel_names_size()),
        gaps_left_(gaps_left) {
    std::vector<const v1::Part*> parts;
    for (const Member& member : members_) MarkLinkedKernels(*parts.emplace_back(member.index.part));
    run_time_note_ = RunTimeKernelsNote(parts);
    least_need_ = packages_.LeastNeed().ToMessage();
  }

  // Without what the GPU itself needs, unless a container image's start-up sets the driver.
  v1::DriverNeed LeastNeed(const v1::Device& device, const v1::DeviceCheck& check) const {
    const v1::DriverNeed need =
        containers_.OldestDriver(kDriverBranches, device.caps(), least_need_);
    const bool is_of_start_up = need.reason() != least_need_.reason();
    return is_of_start_up && !IsAnyGpu(device.caps()) && check.has_oldest_driver()
               ? check.oldest_driver()
               : need;
  }

  // `spec` is the parsed `launch`.
  v1::DeviceCheck OnDevice(const v1::Device& device, const v1::Launch& launch,
                           const LaunchSpec& spec, const VerdictsByPart& asked) {
    v1::DeviceCheck check;
    const v1::DriverVersion driver = DriverOf(device, launch, spec);
    if (IsUsable(device)) {
      check = containers_.OnDevice(
          device, HostProcessor(options_, device), driver,
          [&](const ImageDrivers& own) { return CheckParts(device, launch, own, asked); });
      if (asked.empty()) TryLooseCompat(device, ParseVersion(driver.cuda_version()), &check);
    } else {
      check.mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
      check.mutable_verdict()->set_reason(WhyUnusable(device));
    }
    WriteDeviceBasis(device, check.mutable_verdict()->mutable_basis());
    *check.mutable_driver() = driver;
    const auto title = [](const std::string& name) { return Printable(QualifiedName(name), 200); };
    WriteBrief(workload_, title, &check);
    return check;
  }

 private:
  static v1::DriverVersion DriverOf(const v1::Device& device, const v1::Launch& launch,
                                    const LaunchSpec& spec) {
    v1::DriverVersion driver;
    if (spec.driver_cuda_version == 0) {
      driver.set_version(device.caps().driver_version());
      driver.set_cuda_version(device.caps().driver_cuda_version());
      return driver;
    }
    driver.set_cuda_version(VersionText(spec.driver_cuda_version));
    const std::string& given = launch.driver_cuda_version();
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

  // The rules for a device with the launch's driver, or with the libcuda of a CUDA release.
  struct RulesWithDriver {
    RulesWithDriver(const Checker& checker, const v1::Device& device, v1::Launch given, int cuda)
        : launch(WithCuda(std::move(given), cuda)),
          // CheckFacts has validated the launch.
          rules(device, checker.workload_, launch, *ParseOpenLaunch(launch),
                checker.options_.assume_idle() ? Conditions{} : ConditionsOf(device)) {}

    const v1::Launch launch;
    DeviceRules rules;
  };

  static v1::Launch WithCuda(v1::Launch launch, int cuda) {
    if (cuda != 0) launch.set_driver_cuda_version(VersionText(cuda));
    return launch;
  }

  v1::DeviceCheck CheckParts(const v1::Device& device, const v1::Launch& launch,
                             const ImageDrivers& image_drivers, const VerdictsByPart& asked) {
    std::map<int, RulesWithDriver> by_cuda;
    const auto rules_for = [&](const v1::Part& part) -> DeviceRules& {
      const auto own = part.has_container_image() ? image_drivers.find(part.container_image())
                                                  : image_drivers.end();
      const int cuda = own != image_drivers.end() ? own->second : 0;
      return by_cuda.try_emplace(cuda, *this, device, launch, cuda).first->second.rules;
    };
    const bool demands = IsDemand(launch);
    v1::DeviceCheck check;
    std::vector<PartAnswer> answers;
    for (const Member& member : members_) {
      const auto own = asked.find(member.index.number);
      const PartAnswer& answer = answers.emplace_back(CheckPart(
          {workload_, member, HostProcessor(options_, device), options_.strict(),
           demands && !member.is_bystander(), linked_somewhere_,
           own != asked.end() ? std::span(own->second) : std::span<const v1::Verdict* const>()},
          rules_for(*member.index.part)));
      gaps_left_ -= answer.check.gaps_size() + answer.check.reasons_size();
      if (gaps_left_ < 0) return check;
    }
    packages_.AddUp(CapabilityOf(device.caps()), std::move(answers), &check);
    check.set_working_share(WorkingShare(check));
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

  double WorkingShare(const v1::DeviceCheck& check) const {
    double all = 0;
    double working = 0;
    for (const v1::PartCheck& part : check.parts()) {
      if (!part.counts()) continue;
      const PartIndex& index =
          std::ranges::lower_bound(members_, part.part(), {}, [](const Member& member) {
            return member.index.number;
          })->index;
      const bool is_counted = index.all_kernels_read && !index.is_nvidia && !index.kernels.empty();
      const double kernels = is_counted ? static_cast<double>(index.kernels.size()) : 1;
      all += kernels;
      if (part.decision() == v1::DECISION_ADMIT) {
        working += kernels;
      } else if (is_counted) {
        working += std::min<double>(kernels, part.native_kernels() + part.jit_kernels());
      }
    }
    return all != 0 ? working / all : 0;
  }

  // Outside a container image, nothing shows whether a job loads its cuda-compat. A reject that
  // only that libcuda would lift is therefore unknown.
  void TryLooseCompat(const v1::Device& device, int node_cuda, v1::DeviceCheck* check) {
    const std::vector<uint32_t> version = VersionNumbers(workload_.compat_driver());
    const int compat_cuda = version.empty() ? 0 : CudaOfBranch(static_cast<int>(version[0]));
    if (check->verdict().decision() != v1::DECISION_REJECT ||
        !workload_.container_images().empty() || node_cuda == 0 || compat_cuda <= node_cuda ||
        node_cuda < NeedOfGpu(CapabilityOf(device.caps())).cuda) {
      return;
    }
    v1::DeviceCheck with_compat =
        CheckParts(device, WithCuda(options_.launch(), compat_cuda), {}, {});
    if (with_compat.verdict().decision() == v1::DECISION_REJECT) return;
    *check = std::move(with_compat);
    check->mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
    check->add_notes(StrCat("the node's driver (CUDA ", VersionText(node_cuda),
                            ") is too old, so this rests on the workload's own libcuda ",
                            Printable(workload_.compat_driver(), 32),
                            " (cuda-compat); only a scan of a container image shows whether that "
                            "libcuda is loaded and runs here"));
  }

  const v1::Workload& workload_;
  const v1::CheckOptions& options_;
  const std::vector<Member> members_;
  const PackageRules packages_;
  const ContainerCheck containers_;
  std::vector<bool> linked_somewhere_;
  std::string run_time_note_;
  v1::DriverNeed least_need_;
  int64_t& gaps_left_;
};

void KeepOlder(const v1::DriverNeed& need, v1::DriverNeed* oldest) {
  if (RankOfNeed(need) != 0 && (RankOfNeed(*oldest) == 0 || RankOfNeed(need) < RankOfNeed(*oldest)))
    *oldest = need;
}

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
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(options.launch()).status());
  if (!v1::ContainerRuntime_IsValid(options.runtime())) {
    return absl::InvalidArgumentError("the container runtime is not known");
  }
  for (const std::string& variable : options.environment()) {
    if (absl::StrContains(variable, '=')) continue;
    return absl::InvalidArgumentError(
        StrCat("write the variable ", Printable(variable, 100), " as NAME=VALUE"));
  }
  std::vector<VerdictsByPart> asked_on(devices.size());
  for (const v1::LaunchResult& result : asked) {
    if (result.device() >= devices.size()) continue;
    asked_on[result.device()][result.part()].push_back(&result.verdict());
  }
  v1::CheckWorkloadResponse response;
  response.set_decision(v1::DECISION_ADMIT);
  int64_t gaps_left = most_gaps;
  // By the container images that they take.
  std::map<std::vector<uint32_t>, Checker> checkers;
  for (size_t i = 0; i < devices.size(); ++i) {
    const HostPlatform platform(workload, HostProcessor(options, devices[i]));
    if (!checkers.contains(platform.images())) {
      ABSL_ASSIGN_OR_RETURN(std::vector<Member> members,
                            ChooseMembers(workload, options, platform, !asked.empty()));
      checkers.try_emplace(platform.images(), workload, options, platform, std::move(members),
                           gaps_left);
    }
    Checker& checker = checkers.at(platform.images());
    const v1::Launch launch = WithStatedDriver(devices[i], options.launch());
    ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseOpenLaunch(launch));
    const v1::DeviceCheck& check = *response.add_devices() =
        checker.OnDevice(devices[i], launch, spec, asked_on[i]);
    KeepOlder(checker.LeastNeed(devices[i], check), response.mutable_oldest_driver());
    if (gaps_left < 0) {
      return absl::OutOfRangeError(StrCat("the answer would have over ", most_gaps, " gaps"));
    }
    response.set_decision(Worse(response.decision(), check.verdict().decision()));
  }
  return response;
}

}  // namespace launchgate
