// Do a cluster's images run on the nodes that their pods may use, now and after a change?
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "launchgate/node_list.h"
#include "launchgate/site.h"

namespace launchgate {

// A change to the cluster. A node is meant by a list of labels if it has any one of them.
struct Supposition {
  using Labels = std::vector<std::pair<std::string, std::string>>;

  bool empty() const { return driver.empty() && without.empty(); }

  // A driver such as "580.65.06", and the nodes that get it; all of them if `on` is empty.
  std::string driver;
  Labels on;
  // The nodes that are lost.
  Labels without;
};

// From the worst on.
enum class Outlook : uint8_t {
  // Every node that the pods may use refuses them.
  kRunsNowhere,
  // The pods may use no node.
  kNoNode,
  // Some node that they may use refuses them.
  kAtRisk,
  kUnreadable,
  kUnknown,
  kRuns,
  kNoGpuCode,
};

// A reject for the first three, an unknown for the next two, and otherwise an admit.
v1::Decision DecisionOf(Outlook outlook);

struct AuditFinding {
  Outlook outlook = Outlook::kRuns;
  // Of the nodes that the pods may use.
  v1::DecisionCounts nodes;
  // About the worst of those nodes, or the image that cannot be read.
  std::string node;
  std::string reason;
  std::string fix;
};

// One owner's pods with the same GPU containers. If their rules differ, the worst off count.
struct AuditRow {
  const AuditFinding& last() const { return supposed.has_value() ? *supposed : now; }
  // By its outlook, or by the nodes that refuse the pods.
  bool is_made_worse() const {
    return last().outlook < now.outlook || last().nodes.rejected() > now.nodes.rejected();
  }

  std::string name_space;
  std::string owner;
  std::vector<std::string> images;
  size_t pods = 0;
  // Every pod has succeeded or failed, as between the runs of a CronJob.
  bool is_finished = true;
  AuditFinding now;
  // Present if a change is supposed.
  std::optional<AuditFinding> supposed;
};

// That of the worst row that is not finished.
v1::Decision DecisionOfAudit(std::span<const AuditRow> rows);

// The rows, worst first and the finished last. An image that cannot be read is no error. A label of
// the supposition that no node has is one, and so is a cluster with GPU pods and no GPU node.
absl::StatusOr<std::vector<AuditRow>> AuditCluster(const ClusterObjects& cluster,
                                                   const SiteFile& site,
                                                   const Supposition& supposition,
                                                   const PodPlacer::ImageReader& read,
                                                   const PlaceOptions& options = {});

}  // namespace launchgate
