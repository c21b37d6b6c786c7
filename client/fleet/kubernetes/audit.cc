#include "launchgate/audit.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/fleet/kinds.h"
#include "client/fleet/kubernetes/node_rules.h"
#include "client/fleet/kubernetes/supposition.h"
#include "lib/base/status.h"
#include "lib/check/roles.h"

namespace launchgate {
namespace {

// One owner's pods with the same GPU containers. A DaemonSet's pods each have their own rules.
struct PodGroup {
  size_t pods = 0;
  std::vector<const NodeRules*> rules;
};

// The containers come first, so that pods with one image are judged one after the other.
using GroupKey = std::tuple<std::string, std::vector<GpuContainer>, std::string, std::string>;

std::map<GroupKey, PodGroup> GroupPods(const std::vector<Pod>& pods) {
  std::map<GroupKey, PodGroup> groups;
  for (const Pod& pod : pods) {
    if (pod.containers.empty()) continue;
    PodGroup& group = groups[{pod.containers[0].image, pod.containers, pod.name_space, pod.owner}];
    ++group.pods;
    if (group.rules.empty() || *group.rules.back() != pod.rules) group.rules.push_back(&pod.rules);
  }
  return groups;
}

// A node that is cordoned or not ready now will take pods again.
std::vector<FleetNode> WithoutPassingTaints(std::vector<FleetNode> nodes) {
  for (FleetNode& node : nodes) {
    std::erase_if(node.taints, [](const NodeTaint& taint) {
      return taint.key.starts_with("node.kubernetes.io/");
    });
  }
  return nodes;
}

bool MayUse(const PodGroup& group, const FleetNode& node) {
  std::set<std::string> unchecked;
  return std::ranges::any_of(group.rules, [&](const NodeRules* rules) {
    return IsSelected(node, *rules, &unchecked) != Match::kNo &&
           HasRoom(node, *rules, &unchecked) != Match::kNo;
  });
}

Outlook OutlookOf(const v1::DecisionCounts& nodes) {
  if (nodes.rejected() != 0) {
    return nodes.admitted() + nodes.unknown() == 0 ? Outlook::kRunsNowhere : Outlook::kAtRisk;
  }
  return nodes.unknown() != 0 ? Outlook::kUnknown : Outlook::kRuns;
}

// Of the kinds from `first` up to `last`.
AuditFinding FindingFor(const PodGroup& group, const PlacedJob& job, const absl::Status& read,
                        size_t first, size_t last) {
  std::vector<Placement> usable;
  for (Placement placement : job.placements) {
    if (placement.kind < first || placement.kind >= last) continue;
    std::erase_if(placement.nodes, [&](const auto& node) { return !MayUse(group, *node); });
    if (!placement.nodes.empty()) usable.push_back(std::move(placement));
  }
  if (usable.empty()) {
    return {.outlook = Outlook::kNoNode,
            .reason = "the pods' selectors, tolerations or resources rule out every GPU node"};
  }
  AuditFinding finding{.nodes = CountNodes(usable)};
  if (!read.ok() || job.no_gpu_code) {
    finding.outlook = read.ok() ? Outlook::kNoGpuCode : Outlook::kUnreadable;
    finding.reason = read.message();
    return finding;
  }
  finding.outlook = OutlookOf(finding.nodes);
  if (finding.outlook == Outlook::kRuns) return finding;
  const Placement& worst = *std::ranges::max_element(
      usable, std::less(),
      [](const Placement& each) { return std::pair(Severity(each.decision), each.nodes.size()); });
  finding.node = NodeName(worst);
  finding.reason = worst.reason;
  finding.fix = worst.fix;
  return finding;
}

}  // namespace

v1::Decision DecisionOf(Outlook outlook) {
  if (outlook <= Outlook::kAtRisk) return v1::DECISION_REJECT;
  return outlook <= Outlook::kUnknown ? v1::DECISION_UNKNOWN : v1::DECISION_ADMIT;
}

absl::StatusOr<std::vector<AuditRow>> AuditCluster(const ClusterObjects& cluster,
                                                   const SiteFile& site,
                                                   const Supposition& supposition,
                                                   const PodPlacer::ImageReader& read,
                                                   const PlaceOptions& options) {
  const std::vector<FleetNode> nodes = WithoutPassingTaints(cluster.nodes);
  ABSL_ASSIGN_OR_RETURN(Inventory inventory, SupposedInventory(nodes, site, {}));
  const size_t kinds_now = inventory.kinds.size();
  if (kinds_now == 0 && !cluster.pods.empty()) {
    return absl::InvalidArgumentError(
        "the input has no Node with a GPU; list the Nodes with the Pods, or give a site file");
  }
  // Both clusters are in one inventory, so that each image is read once.
  if (!supposition.empty()) {
    ABSL_ASSIGN_OR_RETURN(Inventory supposed, SupposedInventory(nodes, site, supposition));
    std::ranges::move(supposed.kinds, std::back_inserter(inventory.kinds));
  }
  PodPlacer placer(read, inventory, {.place = options, .for_affinity = false});
  const PlacedJob unread{.placements = Unjudged(inventory)};
  std::vector<AuditRow> rows;
  for (const auto& [key, group] : GroupPods(cluster.pods)) {
    const auto& [first_image, containers, name_space, owner] = key;
    const absl::StatusOr<PlacedJob> judged = placer.Judge(containers);
    if (absl::IsCancelled(judged.status())) return judged.status();
    const PlacedJob& job = judged.ok() ? *judged : unread;
    AuditRow& row =
        rows.emplace_back(AuditRow{.name_space = name_space, .owner = owner, .pods = group.pods});
    for (const GpuContainer& container : containers) {
      if (std::ranges::count(row.images, container.image) == 0)
        row.images.push_back(container.image);
    }
    row.now = FindingFor(group, job, judged.status(), 0, kinds_now);
    if (supposition.empty()) continue;
    row.supposed = FindingFor(group, job, judged.status(), kinds_now, inventory.kinds.size());
  }
  // Among equals, what the change breaks comes before what is broken already.
  std::ranges::stable_sort(rows, std::less(), [](const AuditRow& row) {
    return std::tuple(row.last().outlook, !row.is_made_worse(), row.name_space, row.owner);
  });
  return rows;
}

}  // namespace launchgate
