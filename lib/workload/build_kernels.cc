#include "lib/workload/build_kernels.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "lib/base/capability.h"
#include "lib/check/host_code.h"
#include "lib/check/part_check.h"
#include "lib/check/recorded_part.h"
#include "lib/module/demangle.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/plan.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {

BuildKernels::BuildKernels(const v1::Workload& workload, const v1::CheckOptions& options,
                           std::string processor)
    : workload_(workload), options_(options), processor_(std::move(processor)) {
  for (const std::string& name : workload.kernel_names()) {
    // An anonymous namespace and a file's prefix have a hash of the build, and CUB's namespace has
    // its targets.
    const bool varies = absl::StrContains(name, "_GLOBAL__N_") || absl::StrContains(name, "_SM_") ||
                        WithoutFilePrefix(name) != name;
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

const std::string* BuildKernels::Find(std::string_view key) const {
  const auto found = names_.find(key);
  return found != names_.end() ? &workload_.kernel_names(found->second) : nullptr;
}

bool BuildKernels::HasCubinsFor(int capability) const {
  return std::ranges::any_of(parts_, [&](const PartIndex& part) {
    return std::ranges::any_of(part.targets, [&](const ImageKind& target) {
      return target.format == v1::MODULE_FORMAT_CUBIN && target.sm == capability;
    });
  });
}

bool BuildKernels::IsRecording() const {
  return std::ranges::any_of(workload_.parts(), &v1::Part::has_recording);
}

bool BuildKernels::HasNoEvidenceFor(int capability) const {
  return !parts_.empty() && std::ranges::all_of(parts_, [&](const PartIndex& part) {
    return IsNoEvidence(part, capability, /*strict=*/false);
  });
}

KernelStates BuildKernels::On(const v1::Device& device) const {
  DeviceRules rules(device, workload_, launch_, *ParseOpenLaunch(launch_), {});
  const std::string& host = HostProcessor(options_, device);
  const HostPlatform platform(workload_, host.empty() ? processor_ : host);
  KernelStates states;
  for (const PartIndex& part : parts_) {
    if (!platform.Takes(*part.part)) continue;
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

void BuildKernels::AddImage(const v1::ImageFacts& image, DeviceRules& rules,
                            KernelStates* states) const {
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

}  // namespace launchgate
