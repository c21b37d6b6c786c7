#include "lib/check/kernel_fates.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace launchgate {

size_t CountOf(const KernelFates& fates, Fate fate) {
  return std::ranges::count(fates, fate, [](const auto& each) { return each.second.fate; });
}

KernelGroups GroupByFate(const PartIndex& index, const KernelFates& fates, bool any_kernel_works,
                         bool each_is_meant) {
  const bool is_recorded = index.part->has_recording();
  KernelGroups groups;
  WorkingKernels awaiting_driver;
  std::vector<std::tuple<uint32_t, const PartIndex::Kernel*, KernelFate>> others;
  for (const auto& [name, kernel] : index.kernels) {
    const auto found = fates.find(name);
    const KernelFate fate = found != fates.end() ? found->second : KernelFate();
    if (fate.fate < Fate::kJit) {
      others.emplace_back(name, &kernel, fate);
      if (fate.fate == Fate::kFailsToLoad && fate.stub == v1::STUB_UNSPECIFIED)
        ++awaiting_driver[kernel];
    } else if (kernel.works_in != 0 || is_recorded) {
      // The kernels that are empty on purpose are no sign that a scanned part does its work.
      ++groups.working[kernel];
    }
  }
  // A kernel that only needs a newer driver shows as well what the build has for this GPU.
  if (!groups.working.empty()) {
    for (const auto& [kernel, count] : awaiting_driver) groups.working[kernel] += count;
  }
  // Where the driver refuses the part's code for this GPU, the rest of the code is no news.
  const size_t refused = CountOf(fates, Fate::kFailsToLoad);
  const bool only_refused =
      !any_kernel_works && refused != 0 && (index.is_nvidia || 2 * refused > others.size());
  const bool refused_stubs_are_missing = !groups.working.empty() && !each_is_meant && !is_recorded;
  std::map<std::tuple<PartIndex::Kernel, v1::Stub, PartIndex::TargetSet>, MissingKernels> missing;
  for (const auto& [name, built, fate] : others) {
    const bool is_stub = fate.fate == Fate::kStub ||
                         (fate.stub != v1::STUB_UNSPECIFIED && refused_stubs_are_missing);
    if (fate.fate == Fate::kNoCode && only_refused) continue;
    if (fate.fate == Fate::kNoCode && !any_kernel_works) {
      // No kernel works, so one gap covers all the kernels.
      MissingKernels& all = missing[{}];
      all.built.held_in |= built->held_in;
      all.names.push_back(name);
    } else if (fate.fate == Fate::kNoCode || is_stub) {
      missing
          .try_emplace({*built, fate.stub, index.SetOf(fate.image)}, *built, fate.stub, fate.image)
          .first->second.names.push_back(name);
    } else {
      groups.failing.emplace_back(name, fate);
    }
  }
  for (auto& [key, group] : missing) groups.missing.push_back(std::move(group));
  return groups;
}

}  // namespace launchgate
