#include "lib/check/gap_words.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/architectures.h"
#include "lib/base/text.h"
#include "lib/check/compilers.h"
#include "lib/check/known_libraries.h"
#include "lib/check/packages.h"
#include "lib/check/part_index.h"
#include "lib/check/remedies.h"
#include "lib/policy/fixes.h"

namespace launchgate {
namespace {

using absl::StrCat;

// "a", "a or b", "a, b or c"
std::string Listed(const std::vector<std::string>& words, std::string_view last) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  return StrCat(absl::StrJoin(words.begin(), words.end() - 1, ", "), " ", last, " ", words.back());
}

// Of no kind unless the gap is a compiler's.
RunTimeCompiler CompilerAt(const GapSite& site) {
  if (site.gap->kind() != v1::GAP_KIND_COMPILER) return {};
  return CompilerOf(*site.part).value_or(RunTimeCompiler());
}

// The CUDA release of the compiler whose gap this is, or else of the part's code.
int ReleaseAt(const GapSite& site) {
  return site.gap->kind() == v1::GAP_KIND_COMPILER ? CompilerAt(site).cuda : site.toolkit;
}

// What several sites of one gap add up to.
class Sites {
 public:
  explicit Sites(std::span<const GapSite> sites) : sites_(sites), first_(sites.front()) {
    for (const GapSite& site : sites) {
      capabilities_.insert(site.compute_capability);
      toolkits_.insert(ReleaseAt(site));
      const v1::Package package = PackageOf(*site.part);
      owners_.insert(package.name().empty() ? Printable(site.part->soname(), 200)
                                            : PackageTitle(package));
      for (const std::string& target : site.gap->targets()) AddTarget(ParseTargetText(target));
    }
    std::ranges::sort(targets_, std::less(), TargetOrder);
  }

  std::string Message() const {
    if (first_.gap->kind() == v1::GAP_KIND_COMPILER) {
      std::set<std::string_view> names;
      for (const GapSite& site : sites_) names.insert(CompilerName(CompilerAt(site).kind));
      const std::string release = StrCat(names.size() == 1 ? " is" : " are", " from CUDA ",
                                         VersionText(ReleaseAt(first_)), ", and");
      return StrCat(
          Listed(std::vector<std::string>(names.begin(), names.end()), "and"),
          toolkits_.size() == 1 && !names.contains(CompilerName(CompilerKind::kXla)) ? release : "",
          " cannot compile for ", Gpus("or"));
    }
    // The targets of several packages together would be true of none.
    const bool alike = owners_.size() == 1 || std::ranges::all_of(sites_, [&](const GapSite& site) {
                         return std::ranges::equal(site.gap->targets(), first_.gap->targets());
                       });
    std::vector<ImageKind> others = targets_;
    // A package that fails as a whole may have a few kernels for one of these GPUs.
    std::erase_if(others, [&](const ImageKind& target) {
      return sites_.size() > 1 && std::ranges::any_of(capabilities_, [&](int sm) {
               return WhyExcluded(target, sm).empty();
             });
    });
    return StrCat("no code for ", Gpus("or"),
                  alike && !others.empty() ? ", only for " + TargetsText(others) : "");
  }

  std::string Fix() const {
    if (!IsInstalled(*first_.part)) return FixForSource();
    const bool drops_volta =
        *capabilities_.begin() < kOldestTarget &&
        std::ranges::any_of(
            sites_, [](const GapSite& site) { return IsCudnn(site.part->soname()); });
    return StrCat(FixForPackage(), drops_volta ? " (cuDNN 9.10 or earlier)" : "",
                  compiler() == CompilerKind::kTritonPtxas
                      ? ", or set TRITON_PTXAS_PATH to such a ptxas"
                      : "");
  }

 private:
  void AddTarget(const ImageKind& target) {
    if (std::ranges::count(targets_, TargetOrder(target), TargetOrder) == 0) {
      targets_.push_back(target);
    }
  }

  // No target then shows what the kernels need.
  bool IsStubEverywhere() const { return targets_.empty(); }

  CompilerKind compiler() const { return CompilerAt(first_).kind; }

  std::string Gpus(std::string_view last, std::string_view suffix = "") const {
    std::vector<std::string> names;
    names.reserve(capabilities_.size());
    for (const int sm : capabilities_) names.push_back(StrCat("sm_", sm, suffix));
    return Listed(names, last);
  }

  std::string FirstToolkit() const {
    int first = 0;
    for (const int sm : capabilities_) first = std::max(first, FirstToolkitFor(sm));
    return StrCat("CUDA ", VersionText(first), " or later");
  }

  // The least GPU that the kernels are built for.
  std::string OldestTarget() const {
    const auto oldest = std::ranges::min_element(targets_, std::less(), &ImageKind::sm);
    return oldest != targets_.end() ? StrCat("sm_", oldest->sm) : "a later target";
  }

  std::string FixForPackage() const {
    const bool several = owners_.size() > 1;
    const std::string owner = several ? "each of these packages" : *owners_.begin();
    const std::string build = several ? "builds" : "a build";
    switch (first_.gap->remedy()) {
      case v1::GAP_REMEDY_NEWER_TOOLKIT:
        return StrCat(owner,
                      toolkits_.size() == 1 && compiler() == CompilerKind::kNone
                          ? " for CUDA " + VersionText(ReleaseAt(first_))
                          : "",
                      " predates ", Gpus("and"), ": install ", build, " for ", FirstToolkit());
      case v1::GAP_REMEDY_OLDER_TOOLKIT:
        return StrCat("CUDA 13 has dropped ", Gpus("and"), ": install a build of ", OwnerName(),
                      " for CUDA 12");
      case v1::GAP_REMEDY_NEWER_DRIVER:
        return StrCat("install a build of ", OwnerName(), " for CUDA ", VersionText(first_.driver),
                      ", or use ", DriverName(DriverThatCloses(sites_)), " or later");
      case v1::GAP_REMEDY_ADD_SPECIFIC_TARGET:
        if (IsStubEverywhere()) {
          return StrCat("if the source needs ", SpecificTargets(), ", install a build of ",
                        OwnerName(), " with that target");
        }
        return StrCat("install a build of ", OwnerName(), " with code for ", SpecificTargets());
      case v1::GAP_REMEDY_OTHER_GPU:
        return StrCat("turn this path off, or install a release of ", OwnerName(),
                      " that supports ", Gpus("and"));
      case v1::GAP_REMEDY_ADD_OLDER_TARGET:
        if (!IsNvidiaCoreLibrary(first_.part->soname())) {
          return StrCat("install a build of ", OwnerName(), " for ", Gpus("and"),
                        " if there is one; otherwise this code needs ", OldestTarget(),
                        " or later");
        }
        [[fallthrough]];
      default:
        return StrCat("install a build of ", OwnerName(), " with code for ", Gpus("and"));
    }
  }

  // Without the version, since the build that helps may be of another release.
  std::string OwnerName() const {
    if (owners_.size() > 1) return "each of these packages";
    const std::string name = PackageOf(*first_.part).name();
    return name.empty() ? *owners_.begin() : name;
  }

  std::string SpecificTargets() const {
    const int sm = *capabilities_.begin();
    // An `f` target covers the later GPUs of its family.
    const bool has_family = capabilities_.size() == 1 && sm % 10 != 0 && CurrentName(sm) == sm;
    return StrCat(Gpus("and", "a"), has_family ? StrCat(" or sm_", sm / 10 * 10, "f") : "");
  }

  std::string Rebuild(bool specific) const {
    std::string text;
    for (const int sm : capabilities_) {
      const std::string target = StrCat(sm, specific ? "a" : "");
      absl::StrAppend(&text, " -gencode arch=compute_", target, ",code=sm_", target);
    }
    return StrCat("rebuild with", text,
                  *capabilities_.begin() < kOldestTarget ? " (with CUDA 12 or older)" : "");
  }

  std::string FixForSource() const {
    switch (first_.gap->remedy()) {
      case v1::GAP_REMEDY_NEWER_TOOLKIT:
        return StrCat("CUDA ", VersionText(ReleaseAt(first_)), " predates ", Gpus("and"), ": with ",
                      FirstToolkit(), ", ",
                      Rebuild(AreSpecificToFamily(targets_, first_.compute_capability)));
      case v1::GAP_REMEDY_NEWER_DRIVER:
        return first_.gap->violation().fix();
      case v1::GAP_REMEDY_ADD_SPECIFIC_TARGET:
        return StrCat(IsStubEverywhere() ? "if the source needs " : "the source needs ",
                      SpecificTargets(), IsStubEverywhere() ? ", " : ": ", Rebuild(true));
      case v1::GAP_REMEDY_ADD_OLDER_TARGET:
        return StrCat("if the source does not need ", OldestTarget(), ", ", Rebuild(false));
      case v1::GAP_REMEDY_OTHER_GPU:
        return FixForOtherGpu();
      default:
        return Rebuild(false);
    }
  }

  std::string FixForOtherGpu() const {
    const auto runs = std::ranges::find_if(targets_, [&](const ImageKind& target) {
      return target.format == v1::MODULE_FORMAT_CUBIN && capabilities_.size() == 1 &&
             WhyExcluded(target, first_.compute_capability).empty();
    });
    if (runs == targets_.end()) {
      return StrCat("the source is not written for ", Gpus("or"), ": turn this path off");
    }
    return StrCat("the ", TargetName(*runs), " code works, and ", Gpus("and"),
                  " can run it: leave the later target out of the build");
  }

  const std::span<const GapSite> sites_;
  const GapSite& first_;
  std::set<int> capabilities_;
  std::set<int> toolkits_;
  // The title of each part's package, or else the part's soname.
  std::set<std::string> owners_;
  std::vector<ImageKind> targets_;
};

}  // namespace

bool NamesItsGpu(const v1::Gap& gap) {
  return gap.kind() == v1::GAP_KIND_NO_CODE ||
         (gap.kind() == v1::GAP_KIND_COMPILER && gap.violation().code() == v1::CODE_NO_IMAGE);
}

int DriverThatCloses(std::span<const GapSite> sites) {
  int needed = 0;
  for (const GapSite& site : sites) {
    needed = std::max(needed, DriverThatLoads(site.gap->violation(), site.compute_capability));
  }
  return needed;
}

std::string GapMessage(std::span<const GapSite> sites) {
  const v1::Gap& gap = *sites.front().gap;
  if (gap.remedy() == v1::GAP_REMEDY_NEWER_DRIVER &&
      std::ranges::any_of(sites, [&](const GapSite& site) {
        return site.gap->violation().message() != gap.violation().message();
      })) {
    return StrCat("the code needs a driver for CUDA ", VersionText(DriverThatCloses(sites)),
                  ", and the driver is for CUDA ", VersionText(sites.front().driver));
  }
  return NamesItsGpu(gap) ? Sites(sites).Message() : gap.violation().message();
}

std::string GapFix(std::span<const GapSite> sites) {
  std::map<v1::GapRemedy, std::vector<GapSite>> by_remedy;
  for (const GapSite& site : sites) by_remedy[site.gap->remedy()].push_back(site);
  std::vector<std::string> fixes;
  for (const auto& [remedy, own] : by_remedy) {
    std::string fix = remedy == v1::GAP_REMEDY_UNSPECIFIED ? own.front().gap->violation().fix()
                                                           : Sites(own).Fix();
    if (!fix.empty()) fixes.push_back(std::move(fix));
  }
  return absl::StrJoin(fixes, "\n");
}

void WordGap(const v1::Part& part, int toolkit, int driver, int compute_capability, v1::Gap* gap) {
  v1::Violation& violation = *gap->mutable_violation();
  if (driver != 0 && DriverThatLoads(violation, compute_capability) != 0) {
    gap->set_remedy(v1::GAP_REMEDY_NEWER_DRIVER);
  }
  const GapSite site{gap, &part, toolkit, driver, compute_capability};
  violation.set_message(Printable(GapMessage({&site, 1}), 1000));
  violation.set_fix(Printable(GapFix({&site, 1}), 1000));
}

bool IsInstalled(const v1::Part& part) {
  return !PackageOf(part).name().empty() || IsNvidiaLibrary(part.soname()) ||
         CompilerKindOfName(part.soname()) != CompilerKind::kNone;
}

}  // namespace launchgate
