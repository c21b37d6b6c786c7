#include "client/fleet/kubernetes/supposition.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_split.h"
#include "client/fleet/kinds.h"
#include "client/fleet/label_keys.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

bool HasAnyLabel(const LabelMap& labels, const Supposition::Labels& wanted) {
  return std::ranges::any_of(wanted, [&](const auto& each) {
    const auto found = labels.find(each.first);
    return found != labels.end() && found->second == each.second;
  });
}

// Pods select by these labels too, so each one that the node has is changed.
void RelabelDriver(const std::string& driver, const std::string& cuda, LabelMap* labels) {
  const auto change = [&](std::string_view key, std::string_view value) {
    const auto found = labels->find(key);
    if (found != labels->end()) found->second = value;
  };
  const std::string version =
      driver == cuda ? absl::StrCat(FirstBranchFor(ParseVersion(cuda))) : driver;
  std::vector<std::string> numbers = absl::StrSplit(version, '.');
  numbers.resize(label::kGfdDriverParts.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    change(label::kGfdDriverParts[i], numbers[i]);
    change(label::kOldGfdDriverParts[i], numbers[i]);
  }
  const std::pair<std::string, std::string> release = absl::StrSplit(cuda, '.');
  for (const char* stem : {"nvidia.com/cuda.runtime-version.", "nvidia.com/cuda.runtime."}) {
    change(absl::StrCat(stem, "major"), release.first);
    change(absl::StrCat(stem, "minor"), release.second);
    change(absl::StrCat(stem, "full"), cuda);
  }
  const auto before = labels->find(label::kDriverCuda);
  // The driver's CUDA release is part of the fingerprint.
  if (before != labels->end() && before->second != cuda) labels->erase(label::kFingerprint);
  change(label::kDriverCuda, cuda);
  (*labels)[label::kGfdDriver] = version;
}

}  // namespace

absl::StatusOr<Inventory> SupposedInventory(std::vector<FleetNode> nodes, SiteFile site,
                                            const Supposition& supposition) {
  for (const Supposition::Labels& labels : {supposition.on, supposition.without}) {
    for (const auto& each : labels) {
      const auto has_it = [&](const auto& holder) { return HasAnyLabel(holder.labels, {each}); };
      if (std::ranges::none_of(nodes, has_it) && std::ranges::none_of(site.kinds, has_it)) {
        return absl::InvalidArgumentError(
            absl::StrCat("no node has the label ", each.first, "=", each.second));
      }
    }
  }
  const auto is_lost = [&](const auto& holder) {
    return HasAnyLabel(holder.labels, supposition.without);
  };
  // A kind whose Nodes are all lost must not come back as a pool at zero.
  std::erase_if(site.kinds, [&](const SiteKind& kind) {
    auto members = nodes | std::views::filter([&](const FleetNode& node) {
                     return !kind.labels.empty() && std::ranges::includes(node.labels, kind.labels);
                   });
    return is_lost(kind) || (!members.empty() && std::ranges::all_of(members, is_lost));
  });
  std::erase_if(nodes, is_lost);
  if (!supposition.driver.empty()) {
    v1::Device stated;
    ABSL_RETURN_IF_ERROR(StateDriver(supposition.driver, {&stated, 1}));
    const auto gets_driver = [&](const LabelMap& labels) {
      return supposition.on.empty() || HasAnyLabel(labels, supposition.on);
    };
    for (FleetNode& node : nodes) {
      if (!gets_driver(node.labels)) continue;
      RelabelDriver(supposition.driver, stated.caps().driver_cuda_version(), &node.labels);
    }
    for (SiteKind& kind : site.kinds) {
      if (!gets_driver(kind.labels)) continue;
      ABSL_RETURN_IF_ERROR(StateDriver(supposition.driver, kind.devices));
    }
  }
  Inventory inventory;
  AddSite(site, &inventory);
  AddNodes(std::move(nodes), &inventory);
  return inventory;
}

}  // namespace launchgate
