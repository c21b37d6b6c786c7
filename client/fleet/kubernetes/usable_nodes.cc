#include "client/fleet/kubernetes/usable_nodes.h"

#include "client/fleet/kubernetes/node_rules.h"

namespace launchgate {
namespace {

bool MayBeSelected(const FleetNode& node, const NodeRules& rules) {
  std::set<std::string> unchecked;
  return IsSelected(node, rules, &unchecked) != Match::kNo;
}

void CountNode(const FleetNode& node, UsableNodes* usable) {
  if (usable->count++ == 0) usable->first_name = node.name;
}

}  // namespace

UsableNodeCounter::UsableNodeCounter(const Inventory& inventory) : inventory_(inventory) {
  for (size_t kind = 0; kind < inventory.kinds.size(); ++kind) {
    for (const auto& node : inventory.kinds[kind].nodes) {
      by_name_.emplace(node->name, std::pair(kind, node.get()));
    }
  }
}

const std::vector<UsableNodes>& UsableNodeCounter::CountAll(const NodeRules& rules) {
  const auto [entry, is_new] = by_rules_.try_emplace(rules, inventory_.kinds.size());
  for (size_t kind = 0; is_new && kind < inventory_.kinds.size(); ++kind) {
    for (const auto& node : inventory_.kinds[kind].nodes) {
      if (MayBeSelected(*node, rules) && MayHaveRoomLater(*node, rules)) {
        CountNode(*node, &entry->second[kind]);
      }
    }
  }
  return entry->second;
}

std::vector<UsableNodes> UsableNodeCounter::Count(const NodeRules& rules, const PodSet& pods) {
  const bool names_nodes = !pods.named.empty();
  std::vector<UsableNodes> usable =
      names_nodes ? std::vector<UsableNodes>(inventory_.kinds.size()) : CountAll(rules);
  for (const std::string& name : names_nodes ? pods.named : pods.bound) {
    const auto [first, last] = by_name_.equal_range(name);
    for (auto entry = first; entry != last; ++entry) {
      const auto [kind, node] = entry->second;
      const bool is_counted = !names_nodes && MayHaveRoomLater(*node, rules);
      if (!is_counted && MayBeSelected(*node, rules)) CountNode(*node, &usable[kind]);
    }
  }
  return usable;
}

}  // namespace launchgate
