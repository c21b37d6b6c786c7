// Counts the nodes that pods may use, for the many pods of an audit.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "launchgate/pod.h"

namespace launchgate {

// Pods with the same rules.
struct PodSet {
  // A DaemonSet's pods each name their node. Those names are here, and not in the rules.
  std::set<std::string> named;
  // A pod keeps the node that it runs on, whatever taints the node has gained.
  std::set<std::string> bound;
};

// The usable nodes of one kind.
struct UsableNodes {
  size_t count = 0;
  std::string first_name;
};

class UsableNodeCounter {
 public:
  // `inventory` must outlive the counter.
  explicit UsableNodeCounter(const Inventory& inventory);

  // In step with the inventory's kinds. A node that is only cordoned or not ready counts.
  std::vector<UsableNodes> Count(const NodeRules& rules, const PodSet& pods);

 private:
  const std::vector<UsableNodes>& CountAll(const NodeRules& rules);

  const Inventory& inventory_;
  // With the position of each node's kind.
  std::multimap<std::string, std::pair<size_t, const FleetNode*>> by_name_;
  std::map<NodeRules, std::vector<UsableNodes>> by_rules_;
};

}  // namespace launchgate
