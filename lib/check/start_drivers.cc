#include "lib/check/start_drivers.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/architectures.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"

namespace launchgate {

std::span<const DriverBranch> BranchesFor(int compute_capability) {
  const Architecture gpu = ArchitectureOf(compute_capability);
  const int last_cuda = gpu.last_cuda != 0 ? gpu.last_cuda : INT32_MAX;
  return {std::ranges::lower_bound(kDriverBranches, gpu.first_cuda, {}, &DriverBranch::cuda),
          std::ranges::upper_bound(kDriverBranches, last_cuda, {}, &DriverBranch::cuda)};
}

WorkingBranches FindWorkingBranches(const StartRules& rules, std::span<const DriverBranch> branches,
                                    int compute_capability, std::span<const GpuBrand> brands,
                                    int code_cuda) {
  WorkingBranches found;
  bool all_newer_work = true;
  for (const DriverBranch& row : branches | std::views::reverse) {
    const NodeDriver driver = NodeDriver::OfBranch(row);
    bool works = true;
    const v1::Libcuda* stand_in = nullptr;
    for (size_t i = 0; i < brands.size() && works; ++i) {
      for (const StartScenario& start : rules.On({driver, compute_capability, brands[i]})) {
        stand_in = start.choice.libcuda;
        works &= !start.fault.has_value() &&
                 (stand_in != nullptr ? CudaOf(*stand_in) : row.cuda) >= code_cuda;
        if (start.fault.has_value() && row.cuda >= code_cuda && found.cause.empty()) {
          found.cause = start.fault->cause;
        }
      }
    }
    if (works && row.cuda < code_cuda && found.cause.empty()) {
      found.cause = absl::StrCat("the image's ", LibcudaTitle(*stand_in),
                                 " (cuda-compat) stands in for an older driver");
    }
    all_newer_work &= works;
    if (all_newer_work) found.all_from = row.branch;
    if (works && !all_newer_work) found.older.insert(found.older.begin(), row.branch);
  }
  return found;
}

v1::DriverNeed OldestDriverToStart(const StartRules& rules, std::span<const DriverBranch> branches,
                                   const v1::CudaDeviceCaps& caps, const v1::DriverNeed& of_code) {
  const auto find = [&](std::span<const GpuBrand> brands) {
    return FindWorkingBranches(rules, branches, CapabilityOf(caps), brands,
                               ParseVersion(of_code.cuda_version()));
  };
  const WorkingBranches on_every_brand = find(PossibleBrands(caps));
  const WorkingBranches to_list = IsAnyGpu(caps) ? find(DataCentreBrands()) : on_every_brand;
  const int branch = IsAnyGpu(caps) || on_every_brand.older.empty() ? on_every_brand.all_from
                                                                    : on_every_brand.older.front();
  if (to_list.cause.empty() && on_every_brand.cause.empty()) return of_code;
  v1::DriverNeed need = of_code;
  if (branch == 0 && IsAnyGpu(caps)) {
    absl::StrAppend(need.mutable_reason(), ", but ", on_every_brand.cause);
  } else if (!on_every_brand.cause.empty()) {
    need.set_branch(branch);
    need.set_cuda_version(branch != 0 ? VersionText(CudaOfBranch(branch)) : "");
    need.set_path(Printable(rules.image().path()));
    need.set_reason(on_every_brand.cause);
  }
  if (to_list.older.empty() && to_list.all_from == branch) return need;
  std::vector<std::string> names;
  names.reserve(to_list.older.size() + 1);
  for (const int older : to_list.older) names.push_back(absl::StrCat(older));
  if (to_list.all_from != 0)
    names.push_back(
        absl::StrCat(names.empty() ? "" : "and ", "all from ", to_list.all_from, " on"));
  absl::StrAppend(need.mutable_reason(), IsAnyGpu(caps) ? "; on a data-centre GPU, " : "; ",
                  "the branches that work are ", absl::StrJoin(names, ", "));
  return need;
}

int RankOfNeed(const v1::DriverNeed& need) {
  return need.cuda_version().empty() && !need.reason().empty() ? INT32_MAX
                                                               : ParseVersion(need.cuda_version());
}

}  // namespace launchgate
