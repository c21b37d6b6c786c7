#include "launchgate/check_workload.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "lib/api/errors.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/brief.h"
#include "lib/check/check.h"
#include "lib/check/coverage.h"
#include "lib/check/host_code.h"
#include "lib/check/platforms.h"
#include "lib/check/validate.h"
#include "lib/workload/baseline.h"
#include "lib/workload/findings.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

// A verdict is a few lines, and a template's instance can take thousands of characters.
constexpr size_t kLongestTitleInVerdict = 100;

bool FitsWorkload(const v1::DeviceCheck& check, const v1::Workload& workload) {
  const auto is_known_image = [&](const v1::StartUpCheck& start_up) {
    return std::cmp_less(start_up.container_image(), workload.container_images_size());
  };
  return std::ranges::all_of(check.start_ups(), is_known_image) &&
         std::ranges::all_of(check.parts(), [&](const v1::PartCheck& part) {
           return std::cmp_less(part.part(), workload.parts_size()) &&
                  std::ranges::all_of(part.gaps(), [&](const v1::Gap& gap) {
                    return std::ranges::all_of(gap.kernels(), [&](uint32_t kernel) {
                      return std::cmp_less(kernel, workload.kernel_names_size());
                    });
                  });
         });
}

absl::StatusOr<v1::CheckWorkloadResponse> Ask(const v1::Workload& workload,
                                              const CheckSettings& settings) {
  const std::vector<v1::Device>& devices = settings.devices.devices;
  if (settings.asked_launches != nullptr) {
    return CheckFacts(workload, settings.options, devices, *settings.asked_launches);
  }
  if (settings.backend == nullptr) return CheckFacts(workload, settings.options, devices);
  absl::StatusOr<v1::CheckWorkloadResponse> response =
      settings.backend->CheckWorkload(workload, settings.options, settings.devices.name);
  const bool has_old_rules =
      response.ok() && std::ranges::any_of(response->devices(), [&](const v1::DeviceCheck& check) {
        const bool lacks_start_ups =
            !workload.container_images().empty() && check.start_ups().empty();
        return !check.has_driver() || (lacks_start_ups && !check.parts().empty());
      });
  // A malformed request gets the same error from the rules in this process.
  if (IsPastLimit(response.status()) || absl::IsUnimplemented(response.status()) || has_old_rules) {
    return CheckFacts(workload, settings.options, devices);
  }
  if (response.ok() && (std::cmp_not_equal(response->devices_size(), devices.size()) ||
                        !std::ranges::all_of(response->devices(), [&](const auto& check) {
                          return FitsWorkload(check, workload);
                        }))) {
    return absl::AbortedError("the daemon's answer does not fit the request; run it again");
  }
  return response;
}

// Replaces the indices of parts and kernels with their paths and titles.
void NameKernels(const v1::Workload& workload, size_t most_titles, KernelTitles& titles,
                 v1::DeviceCheck* check) {
  const auto short_title = [&](const std::string& name) {
    return Printable(titles.Of(name), kLongestTitleInVerdict);
  };
  WriteBrief(workload, short_title, check);
  for (v1::PartCheck& part : *check->mutable_parts()) {
    part.set_path(workload.parts(part.part()).path());
    for (v1::Gap& gap : *part.mutable_gaps()) {
      gap.set_kernel_count(gap.kernels_size());
      for (size_t i = 0; i < std::min<size_t>(most_titles, gap.kernels_size()); ++i) {
        gap.add_kernel_titles(titles.Of(workload.kernel_names(gap.kernels(i))));
      }
      gap.clear_kernels();
    }
  }
}

absl::Status AddDevices(const v1::Workload& workload, const CheckSettings& settings,
                        v1::CheckReport* report) {
  ABSL_ASSIGN_OR_RETURN(v1::CheckWorkloadResponse response, Ask(workload, settings));
  report->set_decision(response.decision());
  report->mutable_oldest_driver()->Swap(response.mutable_oldest_driver());
  report->mutable_devices()->Swap(response.mutable_devices());
  KernelTitles titles;
  AddFindings(workload, settings, titles, report);
  for (v1::DeviceCheck& check : *report->mutable_devices()) {
    NameKernels(workload, settings.most_titles, titles, &check);
  }
  return absl::OkStatus();
}

absl::Status AddArchitectures(const v1::Workload& workload, const CheckSettings& settings,
                              v1::CheckReport* report) {
  v1::CheckOptions options = settings.options;
  // A baseline's occupancy is compared at this block.
  if (settings.baseline != nullptr) options.mutable_launch()->clear_block();
  if (IsDemand(options.launch()) || options.strict()) {
    return absl::InvalidArgumentError(
        "thresholds, a block and --strict are held against GPUs: name some with --profile or "
        "--server");
  }
  ABSL_ASSIGN_OR_RETURN(const Coverage coverage, FindCoverage(workload, options));
  *report->mutable_oldest_driver() = coverage.oldest_driver;
  report->mutable_architectures()->Assign(coverage.architectures.begin(),
                                          coverage.architectures.end());
  for (size_t i = 0; i < coverage.architectures.size(); ++i) {
    const std::string& fault = coverage.start_up_faults[i];
    if (fault.empty() || coverage.architectures[i].support() == v1::SUPPORT_NONE) continue;
    report->add_notes(absl::StrCat("the image is not sure to start, as on ",
                                   coverage.architectures[i].architecture(), ": ", fault));
    break;
  }
  std::vector<const v1::Part*> parts;
  const std::string processor = MainProcessor(workload, options);
  const HostPlatform platform(workload, processor);
  for (const v1::Part& part : workload.parts()) {
    if (!IsIgnored(options, part.path()) && platform.Takes(part)) parts.push_back(&part);
  }
  if (const std::vector<std::string> all = ProcessorsToChooseFrom(workload); !all.empty()) {
    report->add_notes(absl::StrCat("the image has builds for ", absl::StrJoin(all, ", "),
                                   "; this is the one for ",
                                   workload.container_images(platform.images().front()).processor(),
                                   ", and --processor picks another"));
  }
  if (std::string note = RunTimeKernelsNote(parts); !note.empty())
    report->add_notes(std::move(note));
  return absl::OkStatus();
}

absl::StatusOr<v1::CheckReport> Judge(const v1::Workload& workload, const CheckSettings& settings) {
  v1::CheckReport report;
  *report.mutable_notes() = workload.notes();
  ABSL_RETURN_IF_ERROR(settings.devices.devices.empty()
                           ? AddArchitectures(workload, settings, &report)
                           : AddDevices(workload, settings, &report));
  *report.mutable_container_images() = workload.container_images();
  std::vector<HostPlatform> platforms;
  platforms.reserve(settings.devices.devices.size());
  for (const v1::Device& device : settings.devices.devices) {
    platforms.emplace_back(workload, HostProcessor(settings.options, device));
  }
  if (platforms.empty())
    platforms.emplace_back(workload, MainProcessor(workload, settings.options));
  bool all_read = true;
  for (int i = 0; i < workload.parts_size(); ++i) {
    const auto takes_part = [&](const HostPlatform& platform) {
      return platform.Takes(workload.parts(i));
    };
    if (IsIgnored(settings.options, workload.parts(i).path()) ||
        std::ranges::none_of(platforms, takes_part))
      continue;
    *report.add_parts() = SummarisePart(workload, i);
    all_read &= workload.parts(i).error().empty();
  }
  if (settings.baseline == nullptr) return report;
  report.set_compared_with_baseline(true);
  report.set_baseline(Printable(settings.baseline_name, 300));
  ABSL_RETURN_IF_ERROR(CompareWithBaseline(*settings.baseline, workload, settings, &report));
  if (report.devices().empty()) {
    report.set_decision(all_read ? v1::DECISION_ADMIT : v1::DECISION_UNKNOWN);
  }
  if (!report.regressions().empty()) report.set_decision(v1::DECISION_REJECT);
  return report;
}

// Leaves the kernels out here, where their whole demangled names can be matched.
absl::StatusOr<v1::CheckReport> JudgeWithoutKernels(const v1::Workload& workload,
                                                    CheckSettings settings) {
  ABSL_ASSIGN_OR_RETURN(const v1::Workload kept, WithoutIgnoredKernels(workload, settings.options));
  absl::StatusOr<v1::Workload> baseline;
  if (settings.baseline != nullptr) {
    baseline = WithoutIgnoredKernels(*settings.baseline, settings.options);
    ABSL_RETURN_IF_ERROR(WithPrefix("the baseline", baseline.status()));
    settings.baseline = &*baseline;
  }
  settings.options.clear_ignore_kernels();
  return Judge(kept, settings);
}

}  // namespace

absl::StatusOr<v1::CheckReport> CheckWorkload(const v1::Workload& workload,
                                              const CheckSettings& settings) {
  ABSL_RETURN_IF_ERROR(ValidateWorkload(workload));
  return settings.options.ignore_kernels().empty() ? Judge(workload, settings)
                                                   : JudgeWithoutKernels(workload, settings);
}

}  // namespace launchgate
