#include "client/fleet/affinity.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "client/fleet/node_terms.h"
#include "client/fleet/yaml.h"

namespace launchgate {
namespace {

using YAML::Node;
using Type = YAML::NodeType;

// The most that Kubernetes allows.
constexpr int kPreferenceWeight = 100;

// parent[key], which is made if it is absent or null.
Node Child(Node parent, const char* key, Type::value type) {
  if (!parent[key].IsDefined() || parent[key].IsNull()) parent[key] = Node(type);
  if (parent[key].Type() != type) {
    throw std::invalid_argument(
        absl::StrCat(key, " is not a ", type == Type::Map ? "mapping" : "list"));
  }
  return parent[key];
}

// `term` with our requirements added.
Node With(const Node& term, const NodeTerm& ours) {
  for (const Requirement& requirement : ours) {
    Node added;
    added["key"] = requirement.key;
    added["operator"] = requirement.negated ? "NotIn" : "In";
    for (const std::string& value : requirement.values)
      added["values"].push_back(QuotedString(value));
    Child(term, requirement.is_field ? "matchFields" : "matchExpressions", Type::Sequence)
        .push_back(added);
  }
  return term;
}

bool Selects(const Node& term) {
  if (term.IsNull()) return false;
  if (!term.IsMap()) throw std::invalid_argument("one of nodeSelectorTerms is not a mapping");
  const auto has = [&](const char* key) { return term[key].IsDefined() && term[key].size() != 0; };
  return has("matchExpressions") || has("matchFields");
}

// Terms are alternatives, so each of the pod's own is joined with each of ours.
void Require(const std::vector<NodeTerm>& ours, const Node& node_affinity) {
  Node required = Child(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution", Type::Map);
  const Node own = Child(required, "nodeSelectorTerms", Type::Sequence);
  Node joined(Type::Sequence);
  for (const Node& term : own) {
    // An empty term matches no node, and must not begin to.
    if (!Selects(term)) {
      joined.push_back(term);
      continue;
    }
    for (const NodeTerm& each : ours) joined.push_back(With(YAML::Clone(term), each));
  }
  if (own.size() == 0) {
    for (const NodeTerm& each : ours) joined.push_back(With(Node(Type::Map), each));
  }
  required["nodeSelectorTerms"] = joined;
}

void PreferAdmitted(std::span<const Placement> placements, NodeChoice choice,
                    const Node& node_affinity) {
  choice.allow_unknown = false;
  for (const NodeTerm& term : NodeTerms(placements, choice)) {
    const auto matches_none = [](const Requirement& each) { return each.values.empty(); };
    if (std::ranges::any_of(term, matches_none)) continue;
    Node preference;
    preference["weight"] = kPreferenceWeight;
    preference["preference"] = With(Node(Type::Map), term);
    Child(node_affinity, "preferredDuringSchedulingIgnoredDuringExecution", Type::Sequence)
        .push_back(preference);
  }
}

}  // namespace

void AddAffinity(std::span<const Placement> placements, const NodeChoice& choice,
                 const Node& pod_spec) {
  const Node node_affinity =
      Child(Child(pod_spec, "affinity", Type::Map), "nodeAffinity", Type::Map);
  Require(NodeTerms(placements, choice), node_affinity);
  if (choice.allow_unknown) PreferAdmitted(placements, choice, node_affinity);
}

std::string AffinityYaml(std::span<const Placement> placements, const NodeChoice& choice) {
  const Node pod_spec(Type::Map);
  AddAffinity(placements, choice, pod_spec);
  return WriteYaml(pod_spec);
}

}  // namespace launchgate
