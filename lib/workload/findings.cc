#include "lib/workload/findings.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/check/gap_words.h"
#include "lib/check/gaps.h"
#include "lib/check/known_libraries.h"
#include "lib/check/members.h"
#include "lib/check/packages.h"
#include "lib/check/remedies.h"
#include "lib/check/roles.h"

namespace launchgate {
namespace {

struct Site : GapSite {
  uint32_t part_number = 0;
  uint32_t device = 0;
  // An admit in a part that does not count.
  v1::Decision decision = v1::DECISION_ADMIT;
  // The title of the part's package; empty if there is none.
  std::string package;
  // The gap is that kernels fail the caller's thresholds or block.
  bool fails_demand = false;
  // The whole package is rejected on this GPU.
  bool package_fails = false;
};

// The sites of one finding. Never empty.
using Group = std::vector<const Site*>;

// Joins the groups that have equal keys.
std::vector<Group> Merge(const std::vector<Group>& groups, auto key_of) {
  std::vector<Group> merged;
  std::map<decltype(key_of(groups.front())), size_t> positions;
  for (const Group& group : groups) {
    const auto [entry, is_new] = positions.try_emplace(key_of(group), merged.size());
    Group& into = is_new ? merged.emplace_back() : merged[entry->second];
    into.insert(into.end(), group.begin(), group.end());
  }
  return merged;
}

// Equal for gaps that one message and one label can describe.
auto CauseOf(const Site& site) {
  const v1::Violation& violation = site.gap->violation();
  const bool has_own_words = !site.fails_demand && !NamesItsGpu(*site.gap);
  return std::tuple(site.gap->kind(), violation.code(), site.decision == v1::DECISION_ADMIT,
                    has_own_words ? violation.message() : "",
                    site.gap->kind() == v1::GAP_KIND_NO_CODE && violation.fix().empty());
}

std::set<uint32_t> DevicesOf(const Group& group) {
  std::set<uint32_t> devices;
  for (const Site* site : group) devices.insert(site->device);
  return devices;
}

std::string OwnerOf(const Site& site) {
  return site.package.empty() ? absl::StrCat("/", site.part_number) : site.package;
}

// A package gets one fix for each GPU: that of its gap with most kernels. The GPU's plain target
// does not close a gap that needs an `a` or `f` target, so that fix stays as well.
std::vector<GapSite> SitesForFix(Group group) {
  std::ranges::stable_sort(group, std::greater(),
                           [](const Site* site) { return site->gap->kernels_size(); });
  std::map<std::pair<std::string, uint32_t>, v1::GapRemedy> remedies;
  std::vector<GapSite> sites;
  for (const Site* site : group) {
    const auto first = remedies.try_emplace({OwnerOf(*site), site->device}, site->gap->remedy());
    const v1::GapRemedy chosen = first.first->second;
    if (site->gap->remedy() == chosen ||
        (chosen == v1::GAP_REMEDY_ADD_TARGET &&
         site->gap->remedy() == v1::GAP_REMEDY_ADD_SPECIFIC_TARGET)) {
      sites.push_back(*site);
    }
  }
  return sites;
}

std::vector<GapSite> AllSites(const Group& group) {
  std::vector<GapSite> sites;
  for (const Site* site : group) sites.push_back(*site);
  return sites;
}

// Equal for the findings of different packages that one fix closes.
auto KeyAcrossPackages(const Group& group) {
  const Site& first = *group.front();
  std::set<std::pair<uint32_t, v1::GapRemedy>> remedies;
  // Triton's ptxas has a fix of its own.
  bool of_toolkit =
      NamesItsGpu(*first.gap) &&
      CompilerOf(*first.part).value_or(RunTimeCompiler()).kind != CompilerKind::kTritonPtxas;
  for (const GapSite& site : SitesForFix(group)) {
    remedies.emplace(site.compute_capability, site.gap->remedy());
    of_toolkit &= site.gap->remedy() == v1::GAP_REMEDY_NEWER_TOOLKIT ||
                  site.gap->remedy() == v1::GAP_REMEDY_OLDER_TOOLKIT;
  }
  const bool is_warning =
      first.decision == v1::DECISION_ADMIT && first.gap->kind() == v1::GAP_KIND_NO_CODE;
  return std::tuple(CauseOf(first), DevicesOf(group), remedies, IsInstalled(*first.part),
                    of_toolkit || is_warning ? "" : GapMessage(AllSites(group)));
}

// Equal for the findings of installed packages that the same newer driver closes.
auto KeyAcrossCauses(const Group& group) {
  const Site& first = *group.front();
  const bool merges =
      first.gap->remedy() == v1::GAP_REMEDY_NEWER_DRIVER && IsInstalled(*first.part);
  return std::tuple(merges ? nullptr : &first, DriverThatCloses(AllSites(group)), first.driver,
                    DevicesOf(group), first.decision == v1::DECISION_ADMIT);
}

// A part that does not count adds nothing by failing to load where one that counts has the same
// fix.
void DropRepeatedWarnings(std::vector<Site>& sites) {
  const auto key_of = [](const Site& site) {
    const int driver = DriverThatLoads(site.gap->violation(), site.compute_capability);
    return std::tuple(site.device, driver, driver != 0 ? "" : site.gap->violation().fix());
  };
  const auto fails_to_load = [](const Site& site) {
    return site.gap->kind() == v1::GAP_KIND_LOAD && !site.gap->violation().fix().empty();
  };
  std::set<std::tuple<uint32_t, int, std::string>> told;
  for (const Site& site : sites) {
    if (fails_to_load(site) && site.decision != v1::DECISION_ADMIT) told.insert(key_of(site));
  }
  std::erase_if(sites, [&](const Site& site) {
    return fails_to_load(site) && site.decision == v1::DECISION_ADMIT &&
           told.contains(key_of(site));
  });
}

std::vector<Group> GroupSites(const std::vector<Site>& sites) {
  std::vector<Group> groups;
  groups.reserve(sites.size());
  for (const Site& site : sites) groups.push_back({&site});
  // First across GPUs, then across a package's parts, and last across packages.
  groups = Merge(groups, [](const Group& group) {
    const Site& site = *group.front();
    const v1::Gap& gap = *site.gap;
    // Which kernels lack code or are stubs matters, unless their package fails anyway.
    const bool by_kernels =
        !site.package_fails && gap.kind() != v1::GAP_KIND_LOAD && !site.fails_demand;
    const bool by_part = by_kernels || gap.kind() == v1::GAP_KIND_COMPILER;
    return std::tuple(CauseOf(site), site.fails_demand ? "" : OwnerOf(site),
                      by_part ? site.part_number : UINT32_MAX,
                      by_kernels ? std::vector(gap.kernels().begin(), gap.kernels().end())
                                 : std::vector<uint32_t>());
  });
  groups = Merge(groups, [](const Group& group) {
    const Site& site = *group.front();
    // A package's compilers may be of different releases.
    return std::tuple(CauseOf(site), OwnerOf(site), DevicesOf(group),
                      site.gap->kind() == v1::GAP_KIND_COMPILER ? GapMessage(AllSites(group)) : "");
  });
  return Merge(Merge(groups, KeyAcrossPackages), KeyAcrossCauses);
}

void AddKernels(const v1::Workload& workload, const Group& group, size_t most_titles,
                KernelTitles& titles, v1::Finding* finding) {
  absl::flat_hash_set<uint32_t> seen;
  std::vector<uint32_t> kernels;
  for (const Site* site : group) {
    std::ranges::copy_if(site->gap->kernels(), std::back_inserter(kernels),
                         [&](uint32_t kernel) { return seen.insert(kernel).second; });
  }
  // CUB's and Thrust's kernels say little about a library. A threshold's worst kernel stays first.
  if (!group.front()->fails_demand) {
    std::ranges::stable_partition(
        kernels, [&](uint32_t kernel) { return !IsOfCubOrThrust(workload.kernel_names(kernel)); });
  }
  for (const uint32_t kernel : kernels | std::views::take(std::min(most_titles, kernels.size()))) {
    finding->add_kernel_titles(titles.Of(workload.kernel_names(kernel)));
  }
  finding->set_kernel_count(kernels.size());
}

v1::Finding FindingOf(const v1::Workload& workload, Group group, size_t most_titles,
                      KernelTitles& titles) {
  std::ranges::stable_sort(group, std::greater(), [](const Site* site) {
    return std::tuple(site->fails_demand ? Excess(site->gap->violation()) : 0,
                      site->gap->kernels_size(), !IsNvidiaLibrary(site->part->soname()),
                      site->part->fatbins_size());
  });
  const v1::Gap& worst = *group.front()->gap;
  v1::Finding finding;
  finding.set_kind(worst.kind());
  finding.set_decision(v1::DECISION_ADMIT);
  finding.set_message(GapMessage(AllSites(group)));
  finding.set_fix(group.front()->fails_demand ? worst.violation().fix()
                                              : GapFix(SitesForFix(group)));
  finding.set_missing_fact(worst.missing_fact());
  absl::flat_hash_set<uint32_t> parts;
  absl::flat_hash_set<std::string_view> packages = {""};
  for (const Site* site : group) {
    finding.set_decision(Worse(finding.decision(), site->decision));
    if (parts.insert(site->part_number).second) finding.add_parts(site->part_number);
    if (packages.insert(site->package).second) finding.add_packages(site->package);
  }
  for (const uint32_t device : DevicesOf(group)) finding.add_devices(device);
  AddKernels(workload, group, most_titles, titles, &finding);
  if (group.front()->fails_demand && worst.kernels_size() == 1 &&
      Excess(group.back()->gap->violation()) != Excess(worst.violation())) {
    finding.mutable_message()->insert(0, kAtWorst);
  }
  // What a recorded job got over is news, though it has no fix.
  finding.set_minor(finding.decision() == v1::DECISION_ADMIT && finding.fix().empty() &&
                    worst.missing_fact() == v1::MISSING_FACT_UNSPECIFIED &&
                    worst.kind() != v1::GAP_KIND_JOB_ADAPTS);
  return finding;
}

// What rejects a GPU comes first. A stub ranks above missing code, since a job may run on without
// noticing the stub. Each GPU's first finding then moves before any GPU's second, and a further
// cause of a reject moves behind the causes of unknowns.
void Rank(const v1::CheckReport& report, std::vector<v1::Finding>& findings) {
  const auto is_rejected = [&](uint32_t device) {
    return report.devices(static_cast<int>(device)).verdict().decision() == v1::DECISION_REJECT;
  };
  std::ranges::stable_sort(findings, std::greater(), [&](const v1::Finding& finding) {
    const bool is_warning = finding.decision() == v1::DECISION_ADMIT;
    const bool is_hint = finding.kind() == v1::GAP_KIND_FOR_OTHER_GPUS;
    return std::tuple(finding.decision() == v1::DECISION_REJECT &&
                          std::ranges::any_of(finding.devices(), is_rejected),
                      !is_warning, !finding.minor(), is_hint, finding.kind() == v1::GAP_KIND_STUB,
                      Severity(finding.decision()), finding.kernel_count(), finding.parts_size());
  });
  std::set<uint32_t> explained;
  auto next = findings.begin();
  for (auto finding = findings.begin(); finding != findings.end(); ++finding) {
    const size_t before = explained.size();
    explained.insert(finding->devices().begin(), finding->devices().end());
    if (explained.size() != before && finding->decision() != v1::DECISION_ADMIT) {
      std::rotate(next++, finding, finding + 1);
    }
  }
  std::stable_partition(next, findings.end(), [&](const v1::Finding& finding) {
    return finding.decision() != v1::DECISION_ADMIT &&
           !std::ranges::all_of(finding.devices(), is_rejected);
  });
}

// These come before the code's, as start-up does.
void AddStartUpFindings(const v1::Workload& workload, v1::CheckReport* report) {
  std::map<std::tuple<std::string, std::string, std::string>, v1::Finding*> by_words;
  for (int device = 0; device < report->devices_size(); ++device) {
    for (const v1::StartUpCheck& start_up : report->devices(device).start_ups()) {
      for (const v1::Gap& gap : start_up.gaps()) {
        const v1::Violation& words = gap.violation();
        v1::Finding*& finding =
            by_words[{workload.container_images(start_up.container_image()).path(), words.message(),
                      words.fix()}];
        if (finding == nullptr) {
          finding = report->add_findings();
          finding->set_container_image(start_up.container_image());
          finding->set_kind(gap.kind());
          finding->set_decision(gap.decision());
          finding->set_message(words.message());
          finding->set_fix(words.fix());
          finding->set_missing_fact(gap.missing_fact());
        }
        finding->set_decision(Worse(finding->decision(), gap.decision()));
        if (std::ranges::count(finding->devices(), device) == 0) finding->add_devices(device);
      }
    }
  }
}

}  // namespace

void AddFindings(const v1::Workload& workload, const CheckSettings& settings, KernelTitles& titles,
                 v1::CheckReport* report) {
  const std::vector<v1::Device>& devices = settings.devices.devices;
  const bool has_demand = IsDemand(settings.options.launch());
  std::vector<Site> sites;
  std::map<uint32_t, int> toolkits;
  for (uint32_t device = 0; device < devices.size(); ++device) {
    const v1::DeviceCheck& check = report->devices(static_cast<int>(device));
    std::set<std::string> rejected;
    for (const v1::PackageCheck& package : check.packages()) {
      if (package.decision() == v1::DECISION_REJECT)
        rejected.insert(PackageTitle(package.package()));
    }
    for (const v1::PartCheck& part : check.parts()) {
      if (part.gaps().empty()) continue;
      const v1::Part& facts = workload.parts(static_cast<int>(part.part()));
      const auto [toolkit, is_new] = toolkits.try_emplace(part.part());
      if (is_new) toolkit->second = ToolkitOf(facts);
      Site site{{nullptr, &facts, toolkit->second, ParseVersion(check.driver().cuda_version()),
                 CapabilityOf(devices[device].caps())}};
      site.part_number = part.part();
      site.device = device;
      site.package = PackageTitle(PackageOf(facts));
      site.package_fails = rejected.contains(site.package);
      for (const v1::Gap& gap : part.gaps()) {
        site.gap = &gap;
        site.decision = part.counts() ? gap.decision() : v1::DECISION_ADMIT;
        site.fails_demand = gap.kind() == v1::GAP_KIND_LAUNCH && has_demand;
        sites.push_back(site);
      }
    }
  }
  DropRepeatedWarnings(sites);
  std::vector<v1::Finding> findings;
  for (const Group& group : GroupSites(sites)) {
    findings.push_back(FindingOf(workload, group, settings.most_titles, titles));
  }
  Rank(*report, findings);
  AddStartUpFindings(workload, report);
  report->mutable_findings()->Add(findings.begin(), findings.end());
}

}  // namespace launchgate
