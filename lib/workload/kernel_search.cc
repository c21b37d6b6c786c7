#include "lib/workload/kernel_search.h"

#include <map>
#include <set>

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/summary.h"

namespace launchgate {
namespace {

using absl::StrCat;

// One device's search for a kernel.
struct Search {
  // By entry name.
  std::map<std::string, v1::KernelFacts> candidates;
  // The first fatbin for each set of figures. Two files can each have a static kernel of one name.
  std::map<std::string, size_t> holders;
  // Of those that load, the one to answer for a missing kernel: whether it is empty, and its index.
  std::pair<bool, size_t> example{true, SIZE_MAX};
  bool incomplete = false;
  size_t searched = 0;
};

KernelList Candidates(const Search& search) {
  KernelList candidates;
  for (const auto& [entry_name, kernel] : search.candidates) candidates.push_back(&kernel);
  return candidates;
}

// Where the binary has a kernel that a device does not get.
struct Elsewhere {
  std::vector<std::string> targets;
  size_t first_fatbin = SIZE_MAX;
};

// It reads every image.
absl::StatusOr<Elsewhere> FindElsewhere(const BinaryScan& scan, const v1::Device& device,
                                        const v1::InspectRequest& request) {
  Elsewhere elsewhere;
  const std::vector<v1::Device> one = {device};
  const BinaryScan whole{scan.backend, one,       scan.options,
                         scan.part,    scan.file, /*whole_fatbins=*/true};
  // By the length of their numbers first, so that sm_90a comes before sm_100.
  std::set<std::pair<size_t, std::string>> found;
  const auto collect = [&](size_t fatbin, size_t, const v1::Inspection& inspection) {
    for (const v1::KernelFacts& kernel : inspection.module().kernels_in_other_images()) {
      elsewhere.first_fatbin = std::min(elsewhere.first_fatbin, fatbin);
      for (const std::string& target : kernel.targets()) {
        found.emplace(target.find_last_of("0123456789"), Printable(target));
      }
    }
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(whole.InspectFatbins(request, collect));
  for (const auto& [length, target] : found) elsewhere.targets.push_back(target);
  return elsewhere;
}

}  // namespace

absl::Status KernelLocation::ExtendToBinary(const v1::Launch& launch, v1::Verdict* verdict) const {
  NarrowScopesToBinary(verdict);
  if (modules.size() > 1) {
    verdict->add_warnings()->set_message(
        StrCat(modules.size(),
               " kernels in the file have this name and differ; each was judged, "
               "and this is the worst verdict"));
  }
  if (why_missing.empty() || verdict->decision() != v1::DECISION_REJECT) return absl::OkStatus();
  if (incomplete) {
    ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseLaunch(launch));
    v1::Verdict unknown;
    unknown.set_decision(v1::DECISION_UNKNOWN);
    unknown.set_reason(why_missing + ", but some could not be searched");
    unknown.set_kernel(verdict->kernel());
    unknown.set_summary(UnknownSummaryLine(verdict->kernel(), spec));
    *unknown.mutable_basis() = verdict->basis();
    *verdict = std::move(unknown);
    return absl::OkStatus();
  }
  for (v1::Violation& violation : *verdict->mutable_violations()) {
    const bool not_found = violation.code() == v1::CODE_KERNEL_NOT_FOUND;
    if (in_other_images.has_value() && (not_found || violation.code() == v1::CODE_NO_IMAGE)) {
      violation.set_message(StrCat(why_missing, ": ", in_other_images->message));
      violation.set_fix(in_other_images->fix);
    } else if (not_found) {
      violation.set_message(StrCat(why_missing, "; in one of them, ", violation.message()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KernelLocation>> LocateKernel(const BinaryScan& scan,
                                                         std::string_view kernel) {
  v1::InspectRequest request;
  request.set_kernel(kernel);
  std::vector<Search> searches(scan.devices.size());
  const auto look = [&](size_t fatbin, size_t device, const v1::Inspection& inspection) {
    Search& search = searches[device];
    if (!inspection.has_module()) {
      search.incomplete = true;
    } else if (!inspection.module().has_failure()) {
      ++search.searched;
      search.example = std::min(search.example, {inspection.kernel_count() == 0, fatbin});
    }
    for (const v1::KernelFacts& found : inspection.module().kernels()) {
      search.candidates.emplace(found.name(), found);
      size_t& first = search.holders.try_emplace(found.SerializeAsString(), fatbin).first->second;
      first = std::min(first, fatbin);
    }
    // A library can have many thousands of kernels, and a list of them would help nobody.
    if (kernel.empty() && search.candidates.size() > 1) {
      return absl::InvalidArgumentError(
          StrCat("give one kernel's entry name with --kernel; the file has several, such as ",
                 ListKernels(Candidates(search))));
    }
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(scan.InspectFatbins(request, look));

  std::vector<KernelLocation> locations;
  // The same for every device that lacks the kernel.
  std::optional<Elsewhere> elsewhere;
  for (size_t i = 0; i < searches.size(); ++i) {
    const Search& search = searches[i];
    if (search.candidates.size() > 1) return AmbiguousName(kernel, Candidates(search));
    const v1::CudaDeviceCaps& caps = scan.devices[i].caps();
    KernelLocation& location =
        locations.emplace_back(KernelLocation{.incomplete = search.incomplete});
    std::set<size_t> fatbins;
    for (const auto& [figures, fatbin] : search.holders) fatbins.insert(fatbin);
    if (fatbins.empty()) {
      location.why_missing = StrCat("the kernel is in no fatbin that loads on this GPU (",
                                    search.searched, " of ", scan.file.fatbins().size(), ")");
      if (!elsewhere.has_value() && !kernel.empty()) {
        ABSL_ASSIGN_OR_RETURN(elsewhere, FindElsewhere(scan, scan.devices[i], request));
      }
      if (elsewhere.has_value() && !elsewhere->targets.empty()) {
        location.in_other_images =
            OnlyInOtherImages(caps.derived().native_sm(), elsewhere->targets);
        fatbins.insert(elsewhere->first_fatbin);
      } else {
        fatbins.insert(search.searched != 0 ? search.example.second : 0);
      }
    }
    for (const size_t fatbin : fatbins) {
      ABSL_ASSIGN_OR_RETURN(Module slice, scan.file.Slice(fatbin, CapabilityOf(caps)));
      location.modules.push_back(std::move(slice));
    }
  }
  return locations;
}

}  // namespace launchgate
