#include "lib/workload/baseline.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "lib/base/architectures.h"
#include "lib/base/capability.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/container_check.h"
#include "lib/check/coverage.h"
#include "lib/check/host_code.h"
#include "lib/check/platforms.h"
#include "lib/device/profiles.h"
#include "lib/policy/fixes.h"
#include "lib/policy/plan.h"
#include "lib/workload/build_kernels.h"
#include "lib/workload/changes.h"

namespace launchgate {
namespace {

using absl::StrCat;

std::string OccupancyChange(const KernelState& was, const KernelState& is) {
  std::string text = absl::StrFormat("occupancy %s from %.3g%% to %.3g%%",
                                     *is.occupancy < *was.occupancy ? "fell" : "rose",
                                     *was.occupancy * 100, *is.occupancy * 100);
  const auto cause = [&](std::string_view what, auto figure) {
    const uint32_t from = (was.at_lowest_occupancy->*figure)();
    const uint32_t to = (is.at_lowest_occupancy->*figure)();
    if (from != to) absl::StrAppend(&text, "; ", what, " went from ", from, " to ", to);
  };
  cause("registers", &v1::KernelFacts::registers_per_thread);
  cause("static shared bytes", &v1::KernelFacts::static_shared_bytes);
  cause("launch bounds", &v1::KernelFacts::launch_bound_threads);
  return text;
}

std::string_view SupportChange(v1::Support was, v1::Support is) {
  if (is == v1::SUPPORT_NONE) return "the code no longer runs";
  if (is == v1::SUPPORT_PARTLY)
    return was > is ? "some kernels no longer run" : "some kernels now run";
  if (was > is) return "native code is gone, and the JIT is needed";
  if (was == v1::SUPPORT_JIT) return "native code replaces the JIT";
  if (was == v1::SUPPORT_PARTLY) return "more kernels now run";
  return is == v1::SUPPORT_JIT ? "the code now runs, through the JIT" : "the code now runs";
}

// Where a comparison is made.
struct Place {
  std::string name;
  // The positions of the named GPUs that the place stands for.
  std::vector<uint32_t> devices;
  // Whether any code of the build ran there, and runs there now.
  bool ran = true;
  bool runs = true;
  // No older driver runs the place's GPUs.
  int first_cuda = 0;
};

class Comparison {
 public:
  Comparison(const v1::Workload& baseline, const v1::Workload& workload,
             const CheckSettings& settings, const v1::CheckReport& report,
             const std::string& processor)
      : settings_(settings),
        devices_(settings.devices.devices),
        report_(report),
        before_(baseline, settings.options, processor),
        after_(workload, settings.options, processor) {}

  void CompareArchitectures(const Coverage& was, const Coverage& is) {
    const std::vector<v1::Device> profiles = ArchitectureProfiles();
    const bool only_named_gpus = settings_.only_named && !devices_.empty();
    // A figure for the oldest driver says little of an image that newer ones do not start.
    const bool start_up_changed = was.start_up_faults != is.start_up_faults;
    const bool newer_everywhere =
        !only_named_gpus && !start_up_changed &&
        CompareDrivers(was.oldest_driver, is.oldest_driver, PlaceOf("", 0));
    for (size_t i = 0; i < profiles.size(); ++i) {
      const v1::ArchitectureSupport& before = was.architectures[i];
      const v1::ArchitectureSupport& after = is.architectures[i];
      Place place = PlaceOf(after.architecture(), CapabilityOf(profiles[i].caps()));
      place.ran = before.support() != v1::SUPPORT_NONE;
      place.runs = after.support() != v1::SUPPORT_NONE;
      place.first_cuda = ArchitectureOf(CapabilityOf(profiles[i].caps())).first_cuda;
      if (only_named_gpus && place.devices.empty()) continue;
      CompareSupport(profiles[i], before.support(), after.support(), place);
      if (!place.ran || !place.runs) continue;
      if (was.start_up_faults[i] != is.start_up_faults[i]) {
        CompareStartUps(was.start_up_faults[i], is.start_up_faults[i], place);
      } else if (!newer_everywhere) {
        CompareDrivers(before.oldest_driver(), after.oldest_driver(), place);
      }
    }
  }

  void ComparePlatforms(const v1::Workload& baseline, const v1::Workload& workload) {
    if (workload.container_images().empty()) return;
    for (const std::string& processor : ProcessorsToChooseFrom(baseline)) {
      if (std::ranges::count(workload.container_images(), processor,
                             &v1::ContainerImage::processor) != 0)
        continue;
      Place place{processor};
      for (uint32_t i = 0; i < devices_.size(); ++i) {
        const std::string& host = HostProcessor(settings_.options, devices_[i]);
        if ((host.empty() ? kUsualProcessor : host) == processor) place.devices.push_back(i);
      }
      if (settings_.only_named && !devices_.empty() && place.devices.empty()) continue;
      Add(/*is_worse=*/true, v1::REGRESSION_KIND_ARCHITECTURE, "the image no longer has a build", 0,
          place);
    }
  }

  void CompareNamedGpus() {
    for (uint32_t i = 0; i < devices_.size(); ++i) {
      const v1::Device& device = devices_[i];
      CompareKernels(device,
                     {device.profile().empty() ? device.caps().name() : device.profile(), {i}},
                     /*with_support=*/false, /*with_figures=*/true);
    }
  }

  void WriteTo(v1::CheckReport* report) const {
    WriteChanges(worse_, better_, settings_, report);
    if (not_compared_.empty()) return;
    report->add_notes(StrCat("the figures of ", Counted(not_compared_.size(), "kernel"),
                             " were not compared: PTX needs --compile in both builds, and "
                             "relocatable code its link"));
  }

 private:
  // A capability of 0 stands for every GPU.
  Place PlaceOf(const std::string& name, int capability) const {
    Place place{name};
    for (uint32_t i = 0; i < devices_.size(); ++i) {
      if (capability == 0 || CapabilityOf(devices_[i].caps()) == capability) {
        place.devices.push_back(i);
      }
    }
    return place;
  }

  void Add(bool is_worse, v1::RegressionKind kind, std::string message, double size,
           const Place& place, const std::string* kernel = nullptr) {
    (is_worse ? worse_ : better_)
        .push_back({kind, std::move(message), size, place.name, place.devices, kernel,
                    /*merges=*/place.ran != place.runs});
  }

  void AddSupport(v1::Support was, v1::Support is, const Place& place,
                  const std::string* kernel = nullptr) {
    const bool is_worse = is < was;
    // A kernel with no code, beside others that have some, is a part of the build.
    if (was == v1::SUPPORT_NONE && place.ran) was = v1::SUPPORT_PARTLY;
    if (is == v1::SUPPORT_NONE && place.runs) is = v1::SUPPORT_PARTLY;
    Add(is_worse, v1::REGRESSION_KIND_ARCHITECTURE, std::string(SupportChange(was, is)),
        -std::min(was, is), place, kernel);
  }

  void CompareSupport(const v1::Device& profile, v1::Support was, v1::Support is,
                      const Place& place) {
    if (!place.ran && !place.runs) return;
    const int capability = CapabilityOf(profile.caps());
    const std::vector<Change>& same_way = is < was ? worse_ : better_;
    const auto known = static_cast<ptrdiff_t>(same_way.size());
    CompareKernels(profile, place, /*with_support=*/true,
                   /*with_figures=*/devices_.empty() && after_.HasCubinsFor(capability));
    // Kernels that were renamed or are new show only in the whole. A scan's whole also has those
    // that a recorded job never used.
    const bool comparable = before_.IsRecording() == after_.IsRecording() &&
                            !after_.HasNoEvidenceFor(capability) &&
                            !before_.HasNoEvidenceFor(capability);
    if (comparable && was != is &&
        std::ranges::count(same_way.begin() + known, same_way.end(),
                           v1::REGRESSION_KIND_ARCHITECTURE, &Change::kind) == 0) {
      AddSupport(was, is, place);
    }
  }

  // Each fault is empty if the image starts.
  void CompareStartUps(const std::string& was, const std::string& is, const Place& place) {
    if (is.empty())
      return Add(/*is_worse=*/false, v1::REGRESSION_KIND_DRIVER, "the image now starts", 0, place);
    const auto starts = [&](uint32_t device) {
      return WorstStartUp(report_.devices(static_cast<int>(device))) == v1::DECISION_ADMIT;
    };
    const bool named_gpus_start =
        settings_.only_named && !devices_.empty() && std::ranges::all_of(place.devices, starts);
    if (!was.empty() || named_gpus_start) return;
    Add(/*is_worse=*/true, v1::REGRESSION_KIND_DRIVER,
        "the image is no longer sure to start: " + is, 0, place);
  }

  // Whether every driver that was named for these GPUs is for this CUDA release or a later one.
  bool NamedDriversReach(int cuda, const Place& place) const {
    if (devices_.empty())
      return ParseOpenLaunch(settings_.options.launch())->driver_cuda_version >= cuda;
    return std::ranges::all_of(place.devices, [&](uint32_t device) {
      return ParseVersion(report_.devices(static_cast<int>(device)).driver().cuda_version()) >=
             cuda;
    });
  }

  // Returns whether the code needs a newer driver.
  bool CompareDrivers(const v1::DriverNeed& was, const v1::DriverNeed& is, const Place& place) {
    const int before = ParseVersion(was.cuda_version());
    const int after = ParseVersion(is.cuda_version());
    if (before == 0 || after == 0 || before == after) return false;
    if (std::max(before, after) <= place.first_cuda) return false;
    if (settings_.only_named && NamedDriversReach(std::max(before, after), place)) return false;
    // An older driver is told once, and not again for each architecture.
    if (after < before && std::ranges::count(better_, "", &Change::place) != 0) return false;
    Add(after > before, v1::REGRESSION_KIND_DRIVER,
        StrCat("the code needs ", DriverName(after), ", and needed ", DriverName(before),
               after > before ? ": " + is.reason() : ""),
        after, place);
    return after > before;
  }

  void CompareKernels(const v1::Device& device, const Place& place, bool with_support,
                      bool with_figures) {
    KernelStates then = before_.On(device);
    KernelStates now = after_.On(device);
    for (const auto& [key, unused] : now) then.try_emplace(key);
    for (const auto& [key, was] : then) {
      const std::string* kernel = after_.Find(key);
      const KernelState& is = now[key];
      if (kernel == nullptr || before_.Find(key) == nullptr || was.no_evidence || is.no_evidence) {
        continue;
      }
      if (with_support && is.support != was.support)
        AddSupport(was.support, is.support, place, kernel);
      if (with_figures && std::min(was.support, is.support) != v1::SUPPORT_NONE) {
        CompareFigures(was, is, place, kernel);
      }
    }
  }

  void CompareFigures(const KernelState& was, const KernelState& is, const Place& place,
                      const std::string* kernel) {
    if (!was.occupancy.has_value() || !is.occupancy.has_value()) {
      not_compared_.insert(kernel);
      return;
    }
    if (*is.occupancy != *was.occupancy) {
      Add(*is.occupancy < *was.occupancy, v1::REGRESSION_KIND_OCCUPANCY, OccupancyChange(was, is),
          std::abs(*is.occupancy - *was.occupancy) / std::max(*is.occupancy, *was.occupancy), place,
          kernel);
    }
    if (is.local_bytes != was.local_bytes) {
      const bool grew = is.local_bytes > was.local_bytes;
      Add(grew, v1::REGRESSION_KIND_LOCAL_MEMORY,
          StrCat("local memory ", grew ? "grew" : "shrank", " from ", was.local_bytes, " to ",
                 is.local_bytes, " bytes a thread"),
          std::abs(static_cast<double>(is.local_bytes) - static_cast<double>(was.local_bytes)),
          place, kernel);
    }
  }

  const CheckSettings& settings_;
  const std::vector<v1::Device>& devices_;
  const v1::CheckReport& report_;
  const BuildKernels before_;
  const BuildKernels after_;
  std::vector<Change> worse_;
  std::vector<Change> better_;
  std::set<const std::string*> not_compared_;
};

}  // namespace

absl::Status CompareWithBaseline(const v1::Workload& baseline, const v1::Workload& workload,
                                 const CheckSettings& settings, v1::CheckReport* report) {
  v1::CheckOptions plain;
  *plain.mutable_ignore() = settings.options.ignore();
  plain.set_runtime(settings.options.runtime());
  *plain.mutable_environment() = settings.options.environment();
  // Both builds are compared on one platform.
  if (!ProcessorsToChooseFrom(baseline).empty() || !ProcessorsToChooseFrom(workload).empty()) {
    plain.set_processor(MainProcessor(workload, settings.options));
  }
  ABSL_ASSIGN_OR_RETURN(const Coverage is, FindCoverage(workload, plain));
  const absl::StatusOr<Coverage> was = FindCoverage(baseline, plain);
  ABSL_RETURN_IF_ERROR(WithPrefix("the baseline", was.status()));
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(settings.options.launch()).status());
  Comparison comparison(baseline, workload, settings, *report, plain.processor());
  comparison.CompareArchitectures(*was, is);
  comparison.ComparePlatforms(baseline, workload);
  comparison.CompareNamedGpus();
  comparison.WriteTo(report);
  return absl::OkStatus();
}

}  // namespace launchgate
