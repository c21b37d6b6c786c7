#include "lib/workload/kernel_location.h"

#include <map>
#include <set>

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/check/part_index.h"
#include "lib/policy/assess/scope.h"
#include "lib/policy/kernel_names.h"
#include "lib/workload/binary_file.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

using absl::StrCat;

// What a part's facts say of one kernel name, for one GPU.
struct Sightings {
  // The matching kernels that the GPU gets, by their index in the workload's names.
  std::set<uint32_t> names;
  // The first fatbin for each set of figures. Two source files can each have a static kernel of one
  // name. PTX has no figures, so each fatbin with PTX has a key of its own.
  std::map<std::pair<uint32_t, int>, int> fatbin_by_figures;
  // The targets that hold the kernel, whichever GPU takes them, and the first fatbin with any.
  std::set<std::tuple<int, std::string>> targets;
  std::optional<int> first_holder;
  // How many fatbins have an image for the GPU, and the first of them with kernels.
  size_t loading = 0;
  std::optional<int> first_with_kernels;
};

Sightings Look(const v1::Part& part, const std::vector<bool>& matches, int capability) {
  Sightings seen;
  for (int fatbin = 0; fatbin < part.fatbins_size(); ++fatbin) {
    const auto& images = part.fatbins(fatbin).images();
    const ImageKinds kinds = KindsOf(part.fatbins(fatbin));
    const std::optional<size_t> chosen = ChooseImage(kinds, capability);
    seen.loading += chosen.has_value() ? 1 : 0;
    for (size_t i = 0; i < kinds.size(); ++i) {
      for (int k = 0; k < images[i].kernel_names_size(); ++k) {
        if (i == chosen) seen.first_with_kernels = seen.first_with_kernels.value_or(fatbin);
        if (!matches[images[i].kernel_names(k)]) continue;
        seen.targets.emplace(kinds[i].sm, images[i].target());
        seen.first_holder = seen.first_holder.value_or(fatbin);
        if (i != chosen) continue;
        seen.names.insert(images[i].kernel_names(k));
        const bool is_ptx = kinds[i].format == v1::MODULE_FORMAT_PTX;
        seen.fatbin_by_figures.insert(
            {{images[i].kernel_figures(k), is_ptx ? fatbin : -1}, fatbin});
      }
    }
  }
  return seen;
}

absl::Status SeveralKernels(const v1::Workload& facts, const std::string& name,
                            const std::set<uint32_t>& candidates) {
  Kernels kernels;
  for (const uint32_t each : candidates) {
    *kernels.Add() = WithNames(facts.kernel_names(each));
    // A library can have many thousands of kernels, and a list of all would help nobody.
    if (name.empty() && kernels.size() == 2) {
      return absl::InvalidArgumentError(
          StrCat("give one kernel's entry name with --kernel; the file has several, such as ",
                 ListKernels(AllOf(kernels))));
    }
  }
  return AmbiguousName(name, AllOf(kernels));
}

absl::StatusOr<KernelLocation> LocateForDevice(const Workload& workload, uint32_t part,
                                               const std::string& name,
                                               const std::vector<bool>& matches,
                                               const v1::Device& device) {
  const v1::Workload& facts = workload.description;
  const int capability = CapabilityOf(device.caps());
  const Sightings seen = Look(facts.parts(part), matches, capability);
  if (seen.names.size() > 1) return SeveralKernels(facts, name, seen.names);
  KernelLocation location;
  std::set<int> fatbins;
  for (const auto& [figures, fatbin] : seen.fatbin_by_figures) fatbins.insert(fatbin);
  if (fatbins.empty()) {
    location.why_missing = StrCat("the kernel is in no fatbin that loads on this GPU (",
                                  seen.loading, " of ", facts.parts(part).fatbins_size(), ")");
    fatbins.insert(seen.first_holder.value_or(seen.first_with_kernels.value_or(0)));
    std::vector<std::string> targets;
    targets.reserve(seen.targets.size());
    for (const auto& [sm, target] : seen.targets) targets.push_back(target);
    if (!targets.empty() && !name.empty()) {
      location.in_other_images = OnlyInOtherImages(device.caps().derived().native_sm(), targets);
    }
  }
  for (const int fatbin : fatbins) {
    ABSL_ASSIGN_OR_RETURN(std::string slice, workload.FindBinary(part)->Slice(fatbin, capability));
    location.modules.emplace_back(std::move(slice));
  }
  return location;
}

}  // namespace

void KernelLocation::ExtendToBinary(v1::Verdict* verdict) const {
  for (v1::Violation& violation : *verdict->mutable_violations()) {
    // The binary may hold other code for other GPUs.
    if (violation.scope() == v1::SCOPE_ANY_GPU && ScopeDependsOnImages(violation.code())) {
      violation.set_scope(v1::SCOPE_THIS_GPU);
    }
    const bool not_found = violation.code() == v1::CODE_KERNEL_NOT_FOUND;
    if (in_other_images.has_value() && (not_found || violation.code() == v1::CODE_NO_IMAGE)) {
      violation.set_message(StrCat(why_missing, ": ", in_other_images->message));
      violation.set_fix(in_other_images->fix);
    } else if (not_found && !why_missing.empty()) {
      violation.set_message(StrCat(why_missing, "; in one of them, ", violation.message()));
    }
  }
}

absl::StatusOr<std::vector<KernelLocation>> LocateKernel(const Workload& workload, uint32_t part,
                                                         const std::string& name,
                                                         std::span<const v1::Device> devices) {
  const std::vector<bool> matches = KernelsMatching(name, workload.description);
  std::vector<KernelLocation> locations;
  for (const v1::Device& device : devices) {
    ABSL_ASSIGN_OR_RETURN(locations.emplace_back(),
                          LocateForDevice(workload, part, name, matches, device));
  }
  return locations;
}

}  // namespace launchgate
