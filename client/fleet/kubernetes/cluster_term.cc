// The one term on a cluster's own labels. Besides the processor it has only NotIn, which passes on
// a node that lacks the label. Karpenter provisions for that, but refuses matchFields and the
// hostname.

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/fleet/kubernetes/terms.h"
#include "client/fleet/label_keys.h"
#include "client/fleet/worst.h"
#include "lib/base/processor.h"
#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

using absl::StrCat;

// The labels to tell a refusing node by, from those that say most about the cause on.
constexpr std::array kSeparatingKeys = {label::kGfdProduct,
                                        label::kGfdDriverParts[0],
                                        label::kOldGfdDriverParts[0],
                                        label::kGfdComputeMajor,
                                        label::kGfdComputeMinor,
                                        label::kGfdDriver,
                                        label::kFingerprint,
                                        label::kArch,
                                        "node.kubernetes.io/instance-type",
                                        label::kKarpenterPool,
                                        "eks.amazonaws.com/nodegroup",
                                        "cloud.google.com/gke-nodepool",
                                        "kubernetes.azure.com/agentpool"};

class ClusterTermMaker {
 public:
  ClusterTermMaker(std::span<const Placement> placements, const NodeChoice& choice,
                   std::vector<std::string>* warnings)
      : choice_(choice), warnings_(*warnings) {
    for (const Placement& placement : placements) {
      const bool is_taken = IsAccepted(placement.decision, choice.allow_unknown) &&
                            placement.kind_decision != v1::DECISION_REJECT;
      for (const auto& node : placement.nodes) {
        if (is_taken) taken_.push_back(node.get());
        // A Node that is still booting has no GPU and no driver's label yet.
        const bool is_booting = node->is_listed && node->allocatable.empty() &&
                                placement.decision == v1::DECISION_UNKNOWN &&
                                !node->labels.contains(label::kGfdComputeMajor) &&
                                placement.source == KindSource::kNodeLabels;
        if (!is_taken && !is_booting) refusing_.emplace_back(&placement, node.get());
        early_keys_.insert(node->site_keys.begin(), node->site_keys.end());
        has_karpenter_ |= node->labels.contains(label::kKarpenterPool) ||
                          node->labels.contains(label::kCloudGpuNames[0]);
      }
    }
    early_keys_.insert(label::kCloudGpuNames.begin(), label::kCloudGpuNames.end());
  }

  absl::StatusOr<NodeTerm> Make() {
    ExcludeByJob();
    for (const auto& [placement, node] : refusing_) ExcludeByEarlyLabels(*placement, *node);
    std::vector<std::string> let_in;
    for (const auto& [placement, node] : refusing_) {
      if (!Exclude(*placement, *node))
        let_in.push_back(node->name.empty() ? placement->address : node->name);
    }
    if (!let_in.empty()) {
      warnings_.push_back(StrCat("no label keeps the job off ",
                                 FirstOf({let_in.data(), 1}, let_in.size()),
                                 ", which may not take it"));
    }
    const auto lost = std::ranges::count_if(taken_, [&](auto* node) { return IsExcluded(*node); });
    if (lost != 0) {
      const std::string why =
          StrCat("no label tells ", inseparable_, ", which refuses the job, from ");
      if (std::cmp_equal(lost, taken_.size())) {
        return absl::FailedPreconditionError(
            StrCat(why, "the nodes that take the job; give those kinds labels in a site file"));
      }
      warnings_.push_back(StrCat(why, Counted(lost, "node"), " that would take the job"));
    }
    NodeTerm term;
    if (!processors_.empty()) term.push_back(In(label::kArch, processors_));
    for (const auto& [key, values] : excluded_) term.push_back(NotIn(key, values));
    return term;
  }

 private:
  // These also keep the job off kinds of node that are not there yet.
  void ExcludeByJob() {
    const std::vector<JobSupport::Row> rows = SupportRows(choice_);
    std::set<int> majors;
    std::set<int> releases;
    for (const JobSupport::Row& row : rows) {
      if (!TakesWithSomeDriver(choice_, row)) continue;
      majors.insert(row.compute_capability / 10);
      processors_.insert(OciArchitecture(row.processor));
      for (const auto& [cuda, decision] : row.decisions) {
        if (IsAccepted(decision, choice_.allow_unknown)) releases.insert(cuda);
      }
    }
    for (const JobSupport::Row& row : rows) {
      const int major = row.compute_capability / 10;
      if (!majors.contains(major)) ExcludeUnlessTaken(label::kGfdComputeMajor, StrCat(major));
    }
    for (const DriverBranch& row : kDriverBranches) {
      if (rows.empty() || row.cuda < kOldestLabelledCuda || releases.contains(row.cuda)) continue;
      ExcludeUnlessTaken(label::kGfdDriverParts[0], StrCat(row.branch));
    }
    for (const std::string& processor : choice_.processors) {
      const std::string name = OciArchitecture(processor);
      if (releases.empty() || TakenWith(label::kArch, name) != 0) processors_.insert(name);
    }
    if (choice_.processors.empty()) processors_.clear();
  }

  // An autoscaler sees only these before it makes a node, so each one that can be used is.
  void ExcludeByEarlyLabels(const Placement& placement, const FleetNode& node) {
    if (placement.RefusesForNow()) return;
    bool is_excluded = !HasProcessor(node);
    for (const std::string& key : early_keys_) {
      const auto found = node.labels.find(key);
      if (found != node.labels.end()) is_excluded |= ExcludeUnlessTaken(key, found->second);
    }
    if (!is_excluded && placement.source == KindSource::kSiteFile && !node.is_listed) {
      warnings_.push_back(StrCat("the site file gives ", placement.address,
                                 " no label of its own, so only GPU Feature Discovery's labels "
                                 "can keep the job off it"));
    }
  }

  // Returns whether the term now keeps the node out.
  bool Exclude(const Placement& placement, const FleetNode& node) {
    if (IsExcluded(node)) return true;
    const LabelMap::value_type* cheapest = nullptr;
    for (const char* key : kSeparatingKeys) {
      const auto found = node.labels.find(key);
      if (found == node.labels.end() || placement.RefusesForNow()) continue;
      if (ExcludeUnlessTaken(key, found->second)) return true;
      if (cheapest == nullptr ||
          TakenWith(key, found->second) < TakenWith(cheapest->first, cheapest->second)) {
        cheapest = &*found;
      }
    }
    const auto hostname = node.labels.find(label::kHostname);
    if (!has_karpenter_ && hostname != node.labels.end()) {
      excluded_[label::kHostname].insert(hostname->second);
      return true;
    }
    // Nodes that take the job are given up only to keep it off one that surely does not.
    if (cheapest == nullptr || placement.kind_decision != v1::DECISION_REJECT) return false;
    Add(cheapest->first, cheapest->second);
    inseparable_ = NodeName(placement);
    return true;
  }

  // Whether a GPU is shared does not change what runs on it.
  static std::string Plain(std::string_view key, std::string_view value) {
    return std::string(key == label::kGfdProduct ? absl::StripSuffix(value, label::kSharedSuffix)
                                                 : value);
  }

  size_t TakenWith(const std::string& key, const std::string& value) {
    const auto [entry, is_new] = taken_by_label_.try_emplace(key);
    for (size_t i = 0; is_new && i < taken_.size(); ++i) {
      const auto found = taken_[i]->labels.find(key);
      if (found != taken_[i]->labels.end()) ++entry->second[Plain(key, found->second)];
    }
    return entry->second[Plain(key, value)];
  }

  void Add(const std::string& key, const std::string& value) {
    constexpr size_t kLongestLabelValue = 63;
    const std::string shared = StrCat(Plain(key, value), label::kSharedSuffix);
    excluded_[key].insert(Plain(key, value));
    if (key == label::kGfdProduct && shared.size() <= kLongestLabelValue)
      excluded_[key].insert(shared);
  }

  bool ExcludeUnlessTaken(const std::string& key, const std::string& value) {
    if (TakenWith(key, value) != 0) return false;
    Add(key, value);
    return true;
  }

  bool HasProcessor(const FleetNode& node) const {
    const auto found = node.labels.find(label::kArch);
    return processors_.empty() || found == node.labels.end() || processors_.contains(found->second);
  }

  bool IsExcluded(const FleetNode& node) const {
    return !HasProcessor(node) || std::ranges::any_of(excluded_, [&](const auto& entry) {
      const auto found = node.labels.find(entry.first);
      return found != node.labels.end() && entry.second.contains(found->second);
    });
  }

  const NodeChoice& choice_;
  std::vector<std::string>& warnings_;
  std::vector<const FleetNode*> taken_;
  std::vector<std::pair<const Placement*, const FleetNode*>> refusing_;
  // The labels that a node has before GPU Feature Discovery has run on it.
  std::set<std::string> early_keys_;
  bool has_karpenter_ = false;
  // How many of the taken nodes have each value of a key.
  std::map<std::string, std::map<std::string, size_t>> taken_by_label_;
  LabelValues processors_;
  std::map<std::string, LabelValues> excluded_;
  std::string inseparable_;
};

}  // namespace

absl::StatusOr<NodeTerm> ClusterTerm(std::span<const Placement> placements,
                                     const NodeChoice& choice, std::vector<std::string>* warnings) {
  return ClusterTermMaker(placements, choice, warnings).Make();
}

}  // namespace launchgate
