#include "launchgate/audit.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/fleet/kinds.h"
#include "client/fleet/kubernetes/supposition.h"
#include "client/fleet/kubernetes/usable_nodes.h"
#include "lib/base/status.h"
#include "lib/check/roles.h"

namespace launchgate {
namespace {

// One owner's pods with the same GPU containers.
struct PodGroup {
  size_t count = 0;
  bool is_finished = true;
  std::map<NodeRules, PodSet> by_rules;
};

// The first image comes first, so that the pods with one image are judged one after the other.
using GroupKey = std::tuple<std::string, std::vector<GpuContainer>, std::string, std::string>;

void AddPod(const Pod& pod, PodGroup* group) {
  ++group->count;
  group->is_finished &= pod.is_finished;
  NodeRules rules = pod.rules;
  std::set<std::string> named;
  for (NodeTerm& term : rules.terms) {
    std::erase_if(term, [&](const NodeRequirement& each) {
      const bool names_node =
          pod.owner.starts_with("DaemonSet/") && each.is_field && each.op == "In";
      if (names_node) named.insert(each.values.begin(), each.values.end());
      return names_node;
    });
  }
  PodSet& pods = group->by_rules[rules];
  pods.named.merge(named);
  if (!pod.node_name.empty() && !pod.is_finished) pods.bound.insert(pod.node_name);
}

std::map<GroupKey, PodGroup> GroupPods(const std::vector<Pod>& pods) {
  std::map<GroupKey, PodGroup> groups;
  for (const Pod& pod : pods) {
    if (pod.containers.empty()) continue;
    AddPod(pod, &groups[{pod.containers[0].image, pod.containers, pod.name_space, pod.owner}]);
  }
  return groups;
}

// Among equals, what the change breaks comes before what is broken already.
auto RankOfRow(const AuditRow& row) {
  return std::tuple(row.is_finished, row.last().outlook, !row.is_made_worse(), row.name_space,
                    row.owner);
}

Outlook OutlookOf(const v1::DecisionCounts& nodes) {
  if (nodes.rejected() != 0) {
    return nodes.admitted() + nodes.unknown() == 0 ? Outlook::kRunsNowhere : Outlook::kAtRisk;
  }
  return nodes.unknown() != 0 ? Outlook::kUnknown : Outlook::kRuns;
}

// `usable` has no node of the other cluster, which is the supposed one or the present one.
AuditFinding FindingFor(const absl::StatusOr<PlacedJob>& job, std::span<const Placement> placements,
                        std::span<const UsableNodes> usable) {
  AuditFinding finding;
  const Placement* worst = nullptr;
  const auto weight = [&](const Placement& each) {
    return std::pair(Severity(each.decision), usable[each.kind].count);
  };
  for (const Placement& placement : placements) {
    if (usable[placement.kind].count == 0) continue;
    CountDecision(placement.decision, &finding.nodes, usable[placement.kind].count);
    if (worst == nullptr || weight(placement) > weight(*worst)) worst = &placement;
  }
  if (worst == nullptr) {
    finding.outlook = Outlook::kNoNode;
    finding.reason = "the pods' selectors, tolerations or resources rule out every GPU node";
  } else if (!job.ok() || job->no_gpu_code) {
    finding.outlook = job.ok() ? Outlook::kNoGpuCode : Outlook::kUnreadable;
    finding.reason = job.status().message();
  } else if (finding.outlook = OutlookOf(finding.nodes); finding.outlook != Outlook::kRuns) {
    const std::string& name = usable[worst->kind].first_name;
    finding.node = name.empty() ? worst->address : name;
    finding.reason = worst->reason;
    finding.fix = worst->fix;
  }
  return finding;
}

class Auditor {
 public:
  // The kinds from `kinds_now` on are those of the supposed cluster.
  Auditor(const Inventory& inventory, size_t kinds_now, bool supposes,
          const PodPlacer::ImageReader& read, const PlaceOptions& options)
      : kinds_now_(static_cast<ptrdiff_t>(kinds_now)),
        supposes_(supposes),
        unjudged_(Unjudged(inventory)),
        counter_(inventory),
        placer_(read, inventory, {.place = options, .for_affinity = false}) {}

  // Absent for pods that ask for no GPU resource, and select no GPU node.
  absl::StatusOr<std::optional<AuditRow>> RowFor(const GroupKey& key, const PodGroup& group) {
    const auto& [first_image, containers, name_space, owner] = key;
    std::optional<AuditRow> worst;
    for (const auto& [rules, pods] : group.by_rules) {
      std::vector<UsableNodes> now = counter_.Count(rules, pods);
      std::vector<UsableNodes> supposed(now.size());
      std::swap_ranges(now.begin() + kinds_now_, now.end(), supposed.begin() + kinds_now_);
      if (rules.resources.empty() && std::ranges::none_of(now, &UsableNodes::count)) continue;
      if (containers != containers_) job_ = placer_.Judge(containers_ = containers);
      if (absl::IsCancelled(job_.status())) return job_.status();
      const std::vector<Placement>& placements = job_.ok() ? job_->placements : unjudged_;
      AuditRow row{
          name_space, owner, {}, group.count, group.is_finished, FindingFor(job_, placements, now)};
      if (supposes_) row.supposed = FindingFor(job_, placements, supposed);
      if (!worst.has_value() || RankOfRow(row) < RankOfRow(*worst)) worst = std::move(row);
    }
    for (const GpuContainer& container : containers) {
      if (worst.has_value() && std::ranges::count(worst->images, container.image) == 0) {
        worst->images.push_back(container.image);
      }
    }
    return worst;
  }

 private:
  const ptrdiff_t kinds_now_;
  const bool supposes_;
  const std::vector<Placement> unjudged_;
  UsableNodeCounter counter_;
  PodPlacer placer_;
  // The last containers, and their answer.
  std::vector<GpuContainer> containers_;
  absl::StatusOr<PlacedJob> job_;
};

}  // namespace

v1::Decision DecisionOf(Outlook outlook) {
  if (outlook <= Outlook::kAtRisk) return v1::DECISION_REJECT;
  return outlook <= Outlook::kUnknown ? v1::DECISION_UNKNOWN : v1::DECISION_ADMIT;
}

v1::Decision DecisionOfAudit(std::span<const AuditRow> rows) {
  v1::Decision worst = v1::DECISION_ADMIT;
  for (const AuditRow& row : rows) {
    if (!row.is_finished) worst = Worse(worst, DecisionOf(row.last().outlook));
  }
  return worst;
}

absl::StatusOr<std::vector<AuditRow>> AuditCluster(const ClusterObjects& cluster,
                                                   const SiteFile& site,
                                                   const Supposition& supposition,
                                                   const PodPlacer::ImageReader& read,
                                                   const PlaceOptions& options) {
  ABSL_ASSIGN_OR_RETURN(Inventory inventory, SupposedInventory(cluster.nodes, site, {}));
  const size_t kinds_now = inventory.kinds.size();
  if (kinds_now == 0 && !cluster.pods.empty()) {
    return absl::InvalidArgumentError(
        "the input has no Node with a GPU; list the Nodes with the Pods, or give a site file");
  }
  // Both clusters are in one inventory, so that each image is read once.
  if (!supposition.empty()) {
    ABSL_ASSIGN_OR_RETURN(Inventory supposed, SupposedInventory(cluster.nodes, site, supposition));
    std::ranges::move(supposed.kinds, std::back_inserter(inventory.kinds));
  }
  Auditor auditor(inventory, kinds_now, !supposition.empty(), read, options);
  std::vector<AuditRow> rows;
  for (const auto& [key, group] : GroupPods(cluster.pods)) {
    ABSL_ASSIGN_OR_RETURN(std::optional<AuditRow> row, auditor.RowFor(key, group));
    if (row.has_value()) rows.push_back(*std::move(row));
  }
  std::ranges::stable_sort(rows, std::less(), RankOfRow);
  return rows;
}

}  // namespace launchgate
