#include "lib/workload/baseline.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/coverage.h"
#include "lib/check/part_check.h"
#include "lib/check/recorded_part.h"
#include "lib/device/profiles.h"
#include "lib/module/demangle.h"
#include "lib/policy/fixes.h"
#include "lib/policy/plan.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

using absl::StrCat;

// One kernel on one GPU. Kernels of one name are merged: the best support, the worst figures.
struct KernelState {
  v1::Support support = v1::SUPPORT_NONE;
  // Absent for PTX that was not compiled.
  std::optional<double> occupancy;
  const v1::KernelFacts* at_lowest_occupancy = nullptr;
  uint64_t local_bytes = 0;
  // The kernel was made at run time for another GPU, and would be made anew for this one.
  bool no_evidence = false;
};

// One of the two workloads. Kernels are known by name alone, since paths and versions change.
class Build {
 public:
  Build(const v1::Workload& workload, const v1::CheckOptions& options) : workload_(workload) {
    for (const std::string& name : workload.kernel_names()) {
      // An anonymous namespace is mangled with a hash of the build, and CUB's with its targets.
      const bool varies = absl::StrContains(name, "_GLOBAL__N_") || absl::StrContains(name, "_SM_");
      const std::string demangled = varies ? DemangleInTime(name) : "";
      keys_.push_back(demangled.empty() ? name : WithoutBuildNamespaces(demangled));
    }
    for (int i = 0; i < workload.parts_size(); ++i) {
      if (!IsIgnored(options, workload.parts(i).path())) parts_.emplace_back(workload, i);
    }
    std::erase_if(parts_, [](const PartIndex& part) { return part.is_nvidia; });
    for (const PartIndex& part : parts_) {
      for (const auto& [name, unused] : part.kernels) names_[keys_[name]] = name;
    }
    *launch_.mutable_block() = options.launch().block();
  }

  // The entry name of a kernel; null if there is none.
  const std::string* Find(std::string_view key) const {
    const auto found = names_.find(key);
    return found != names_.end() ? &workload_.kernel_names(found->second) : nullptr;
  }

  bool HasCubinsFor(int capability) const {
    return std::ranges::any_of(parts_, [&](const PartIndex& part) {
      return std::ranges::any_of(part.targets, [&](const ImageKind& target) {
        return target.format == v1::MODULE_FORMAT_CUBIN && target.sm == capability;
      });
    });
  }

  bool IsRecording() const {
    return std::ranges::any_of(workload_.parts(), &v1::Part::has_recording);
  }

  bool HasNoEvidenceFor(int capability) const {
    return !parts_.empty() && std::ranges::all_of(parts_, [&](const PartIndex& part) {
      return IsNoEvidence(part, capability, /*strict=*/false);
    });
  }

  // The kernels that work on a device, or may.
  absl::flat_hash_map<std::string_view, KernelState> On(const v1::Device& device) const {
    // CompareWithBaseline has checked that the launch parses.
    DeviceRules rules(device, workload_, launch_, *ParseOpenLaunch(launch_), {});
    absl::flat_hash_map<std::string_view, KernelState> states;
    for (const PartIndex& part : parts_) {
      if (IsNoEvidence(part, CapabilityOf(device.caps()), /*strict=*/false)) {
        for (const auto& [name, unused] : part.kernels) states[keys_[name]].no_evidence = true;
        continue;
      }
      for (size_t i = 0; i < part.kinds.size(); ++i) {
        if (const auto chosen = ChooseImage(part.kinds[i], CapabilityOf(device.caps()))) {
          AddImage(part.part->fatbins(i).images(*chosen), rules, &states);
        }
      }
    }
    return states;
  }

 private:
  void AddImage(const v1::ImageFacts& image, DeviceRules& rules,
                absl::flat_hash_map<std::string_view, KernelState>* states) const {
    const bool native = image.format() == v1::MODULE_FORMAT_CUBIN;
    const v1::ImageFacts& loaded = AsLoaded(image, CapabilityOf(rules.device().caps()));
    const v1::ImageFacts& listed = loaded.kernel_names().empty() ? image : loaded;
    for (int i = 0; i < listed.kernel_names_size(); ++i) {
      const v1::KernelFacts& figures = workload_.kernel_figures(listed.kernel_figures(i));
      if (figures.stub() != v1::STUB_UNSPECIFIED) continue;
      KernelState& state = (*states)[keys_[listed.kernel_names(i)]];
      state.support = std::max(state.support, native ? v1::SUPPORT_NATIVE : v1::SUPPORT_JIT);
      if (figures.registers_per_thread() == 0 || listed.module().relocatable()) continue;
      const double occupancy =
          rules.OpenLaunch(listed.module(), listed.kernel_figures(i)).occupancy().fraction();
      if (!state.occupancy.has_value() || occupancy < *state.occupancy) {
        state.occupancy = occupancy;
        state.at_lowest_occupancy = &figures;
      }
      state.local_bytes = std::max(state.local_bytes, figures.local_bytes_per_thread());
    }
  }

  const v1::Workload& workload_;
  v1::Launch launch_;
  // For each of the workload's kernel names, the key that matches it in the other build.
  std::vector<std::string> keys_;
  absl::flat_hash_map<std::string_view, uint32_t> names_;
  std::vector<PartIndex> parts_;
};

std::string OccupancyChange(const KernelState& was, const KernelState& is) {
  std::string text = absl::StrFormat("occupancy fell from %.3g%% to %.3g%%", *was.occupancy * 100,
                                     *is.occupancy * 100);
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

std::string_view Loss(v1::Support now) {
  if (now == v1::SUPPORT_JIT) return "native code is gone, and the JIT is needed";
  return now == v1::SUPPORT_PARTLY ? "it no longer runs in full" : "it no longer runs";
}

class Comparison {
 public:
  Comparison(const v1::Workload& baseline, const v1::Workload& workload,
             const v1::CheckOptions& options)
      : before_(baseline, options), after_(workload, options) {}

  void CompareArchitectures(const Coverage& was, const Coverage& is, bool with_figures) {
    const std::vector<v1::Device> devices = ArchitectureProfiles();
    const bool newer_everywhere = CompareDrivers(was.oldest_driver, is.oldest_driver, "");
    for (size_t i = 0; i < devices.size(); ++i) {
      const v1::ArchitectureSupport& before = was.architectures[i];
      const v1::ArchitectureSupport& after = is.architectures[i];
      if (before.support() == v1::SUPPORT_NONE) continue;
      const int capability = static_cast<int>(after.compute_capability());
      Changes changes = CompareKernels(devices[i], /*with_support=*/true,
                                       with_figures && after_.HasCubinsFor(capability));
      // Kernels that were renamed or are new show only in the whole. A scan's whole also has those
      // that a recorded job never used.
      const bool comparable =
          before_.IsRecording() == after_.IsRecording() && !after_.HasNoEvidenceFor(capability);
      if (comparable && after.support() < before.support() && !LosesKernels(changes)) {
        changes[{v1::REGRESSION_KIND_ARCHITECTURE, std::string(Loss(after.support()))}];
      }
      Add(changes, after.architecture());
      if (!newer_everywhere && after.support() != v1::SUPPORT_NONE) {
        CompareDrivers(before.oldest_driver(), after.oldest_driver(), after.architecture());
      }
    }
  }

  void CompareFigures(const v1::Device& device) {
    Add(CompareKernels(device, /*with_support=*/false, /*with_figures=*/true),
        device.profile().empty() ? device.caps().name() : device.profile());
  }

  void WriteTo(size_t most_titles, v1::CheckReport* report) const {
    for (const auto& [key, places] : found_) {
      const auto& [change, kernels] = key;
      v1::Regression* regression = report->add_regressions();
      regression->set_kind(change.first);
      regression->set_message(change.second);
      regression->mutable_on()->Assign(places.begin(), places.end());
      regression->set_kernel_count(kernels.size());
      for (const std::string_view name : kernels | std::views::take(most_titles)) {
        regression->add_kernel_titles(KernelTitleOf(std::string(name)));
      }
    }
    if (!not_compared_.empty()) {
      report->add_notes(StrCat("the figures of ", Counted(not_compared_.size(), "kernel"),
                               " were not compared: PTX needs --compile in both builds, and "
                               "relocatable code its link"));
    }
  }

 private:
  using Change = std::pair<v1::RegressionKind, std::string>;
  using Names = std::set<std::string_view>;
  using Changes = std::map<Change, Names>;

  static bool LosesKernels(const Changes& changes) {
    return !changes.empty() && changes.begin()->first.first == v1::REGRESSION_KIND_ARCHITECTURE;
  }

  bool CompareDrivers(const v1::DriverNeed& was, const v1::DriverNeed& is, const std::string& on) {
    const int before = ParseVersion(was.cuda_version());
    const int after = ParseVersion(is.cuda_version());
    if (before == 0 || after <= before) return false;
    const std::string message = StrCat("it needs ", DriverName(after), ", where ",
                                       DriverName(before), " did: ", is.reason());
    Add({{{v1::REGRESSION_KIND_DRIVER, message}, {}}}, on);
    return true;
  }

  Changes CompareKernels(const v1::Device& device, bool with_support, bool with_figures) {
    Changes changes;
    auto now = after_.On(device);
    for (const auto& [key, was] : before_.On(device)) {
      const std::string* name = after_.Find(key);
      if (name == nullptr) continue;
      const KernelState& is = now[key];
      if (was.no_evidence || is.no_evidence) continue;
      const auto add = [&](v1::RegressionKind kind, std::string_view message) {
        changes[{kind, std::string(message)}].insert(*name);
      };
      if (with_support && is.support < was.support) {
        add(v1::REGRESSION_KIND_ARCHITECTURE, Loss(is.support));
      }
      if (!with_figures || is.support == v1::SUPPORT_NONE) continue;
      if (!was.occupancy.has_value() || !is.occupancy.has_value()) {
        not_compared_.insert(*name);
        continue;
      }
      if (*is.occupancy < *was.occupancy)
        add(v1::REGRESSION_KIND_OCCUPANCY, OccupancyChange(was, is));
      if (is.local_bytes > was.local_bytes) {
        add(v1::REGRESSION_KIND_LOCAL_MEMORY, StrCat("local memory grew from ", was.local_bytes,
                                                     " to ", is.local_bytes, " bytes a thread"));
      }
    }
    return changes;
  }

  void Add(const Changes& changes, const std::string& on) {
    for (const auto& change : changes) {
      std::vector<std::string>& places = found_[change];
      if (!on.empty() && std::ranges::count(places, on) == 0) places.push_back(on);
    }
  }

  const Build before_;
  const Build after_;
  // For each change and its kernels, the GPUs or architectures on which it is seen.
  std::map<std::pair<Change, Names>, std::vector<std::string>> found_;
  Names not_compared_;
};

}  // namespace

absl::Status CompareWithBaseline(const v1::Workload& baseline, const v1::Workload& workload,
                                 const v1::CheckOptions& options,
                                 std::span<const v1::Device> devices, size_t most_titles,
                                 v1::CheckReport* report) {
  v1::CheckOptions plain;
  *plain.mutable_ignore() = options.ignore();
  ABSL_ASSIGN_OR_RETURN(const Coverage is, FindCoverage(workload, plain));
  const absl::StatusOr<Coverage> was = FindCoverage(baseline, plain);
  ABSL_RETURN_IF_ERROR(WithPrefix("the baseline", was.status()));
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(options.launch()).status());
  Comparison comparison(baseline, workload, options);
  comparison.CompareArchitectures(*was, is, /*with_figures=*/devices.empty());
  for (const v1::Device& device : devices) comparison.CompareFigures(device);
  comparison.WriteTo(most_titles, report);
  return absl::OkStatus();
}

}  // namespace launchgate
