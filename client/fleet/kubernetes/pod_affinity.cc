// A later pass has to tell our requirements from the pod's own. Those on the daemon's labels are
// known by their shape. Any others are also listed in an annotation.

#include "client/fleet/kubernetes/pod_affinity.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "client/fleet/kubernetes/objects.h"
#include "client/fleet/kubernetes/terms.h"
#include "client/fleet/label_keys.h"
#include "client/fleet/site/yaml.h"
#include "lib/workload/image/json_values.h"

namespace launchgate {
namespace {

using nlohmann::json;
using YAML::Node;
using Type = YAML::NodeType;
// Positions among a term's requirements, as TermOfJson orders them.
using Positions = std::set<size_t>;

constexpr const char* kAddedAnnotation = "launchgate.io/added-affinity";
// The highest weight that Kubernetes allows.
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

void RemoveIfEmpty(Node parent, const char* key) {
  if (YamlMember(parent, key).size() == 0) parent.remove(key);
}

// A copy of a node selector's term, with our requirements added.
Node With(const Node& term, const NodeTerm& ours) {
  const Node joined = YAML::Clone(term);
  for (const NodeRequirement& requirement : ours) {
    Node added;
    added["key"] = requirement.key;
    added["operator"] = requirement.op;
    for (const std::string& value : requirement.values)
      added["values"].push_back(QuotedString(value));
    Child(joined, requirement.is_field ? "matchFields" : "matchExpressions", Type::Sequence)
        .push_back(added);
  }
  return joined;
}

Node Without(const Node& term, const Positions& positions) {
  Node rest = YAML::Clone(term);
  size_t position = 0;
  for (const char* key : {"matchExpressions", "matchFields"}) {
    if (positions.empty() || !YamlMember(term, key).IsSequence()) continue;
    rest[key] = Node(Type::Sequence);
    for (const Node& requirement : term[key]) {
      if (!positions.contains(position++)) rest[key].push_back(YAML::Clone(requirement));
    }
    RemoveIfEmpty(rest, key);
  }
  return rest;
}

bool Selects(const Node& term) {
  if (term.IsNull()) return false;
  if (!term.IsMap()) throw std::invalid_argument("one of nodeSelectorTerms is not a mapping");
  return YamlMember(term, "matchExpressions").size() + YamlMember(term, "matchFields").size() != 0;
}

// Each run of the daemon's labels from a fingerprint or the least capability to `ready`, and the
// processor right after it.
Positions OursByShape(const NodeTerm& term) {
  Positions ours;
  std::optional<size_t> start;
  for (size_t i = 0; i < term.size(); ++i) {
    const NodeRequirement& each = term[i];
    if (each.op == "In" && (each.key == label::kFingerprint || each.key == label::kMinCapability)) {
      start = i;
    } else if (!each.key.starts_with("launchgate.io/")) {
      start.reset();
    } else if (start.has_value() && each == In(label::kReady, {"true"})) {
      if (i + 1 < term.size() && term[i + 1].key == label::kArch && term[i + 1].op == "In") ++i;
      for (size_t own = *start; own <= i; ++own) ours.insert(own);
      start.reset();
    }
  }
  return ours;
}

// The longest of the recorded terms that is within `term`. Of equal requirements, ours is the last.
Positions OursByRecord(const NodeTerm& term, const std::vector<NodeTerm>& recorded) {
  Positions longest;
  for (const NodeTerm& ours : recorded) {
    Positions found;
    for (const NodeRequirement& requirement : ours) {
      const auto last = std::find(term.rbegin(), term.rend(), requirement);
      if (last != term.rend()) found.insert(term.rend() - last - 1);
    }
    if (found.size() == ours.size() && found.size() > longest.size()) longest = found;
  }
  return longest;
}

class AffinityEditor {
 public:
  explicit AffinityEditor(const Node& pod) {
    const json record = ParseJson(
        YamlMember(YamlMember(YamlMember(pod, "metadata"), "annotations"), kAddedAnnotation)
            .Scalar());
    has_record_ = removed_any_ = record.is_object();
    for (const json& term :
         ItemsOf(MemberOf(MemberOf(record, kRequiredAffinity), "nodeSelectorTerms"))) {
      recorded_.required.push_back(TermOfJson(term));
    }
    for (const json& entry : ItemsOf(MemberOf(record, kPreferredAffinity))) {
      recorded_.preferred.push_back(TermOfJson(MemberOf(entry, "preference")));
    }
  }

  // Terms are alternatives, so each of the pod's own is joined with each of ours.
  void Require(std::vector<NodeTerm> ours, Node node_affinity) {
    if (ours.empty()) ours.emplace_back();
    Node required = Child(node_affinity, kRequiredAffinity, Type::Map);
    const Node before = Child(required, "nodeSelectorTerms", Type::Sequence);
    Node joined(Type::Sequence);
    std::set<json> seen;
    bool takes_any_node = false;
    const auto join = [&](const Node& own) {
      for (const NodeTerm& each : ours) {
        const Node term = With(own, each);
        takes_any_node |= !Selects(term);
        if (seen.insert(JsonOfYaml(term)).second) joined.push_back(term);
      }
    };
    for (const Node& term : before) {
      if (Selects(term)) {
        join(Without(term, OursAmong(term, recorded_.required)));
      } else {
        // An empty term matches no node, and must not begin to.
        joined.push_back(term);
      }
    }
    if (before.size() == 0) join(Node(Type::Map));
    required["nodeSelectorTerms"] = joined;
    if (takes_any_node) node_affinity.remove(kRequiredAffinity);
  }

  void Prefer(const std::vector<NodeTerm>& ours, Node node_affinity) {
    Node preferred(Type::Sequence);
    for (const Node& entry : Child(node_affinity, kPreferredAffinity, Type::Sequence)) {
      const Node term = YamlMember(entry, "preference");
      const bool is_ours =
          YamlMember(entry, "weight").Scalar() == absl::StrCat(kPreferenceWeight) &&
          Selects(term) && !Selects(Without(term, OursAmong(term, recorded_.preferred)));
      if (!is_ours) preferred.push_back(entry);
    }
    for (const NodeTerm& term : ours) {
      Node entry;
      entry["weight"] = kPreferenceWeight;
      entry["preference"] = With(Node(Type::Map), term);
      preferred.push_back(entry);
    }
    node_affinity[kPreferredAffinity] = preferred;
    RemoveIfEmpty(node_affinity, kPreferredAffinity);
  }

  bool has_record() const { return has_record_; }
  bool removed_any() const { return removed_any_; }

 private:
  Positions OursAmong(const Node& term, const std::vector<NodeTerm>& recorded) {
    const NodeTerm requirements = TermOfJson(JsonOfYaml(term));
    Positions ours = has_record_ ? OursByRecord(requirements, recorded) : OursByShape(requirements);
    removed_any_ |= !ours.empty();
    return ours;
  }

  NodeAffinity recorded_;
  bool has_record_ = false;
  bool removed_any_ = false;
};

void Record(const NodeAffinity& ours, bool had_record, Node pod) {
  const auto has_shape = [](const NodeTerm& term) {
    return OursByShape(term).size() == term.size();
  };
  const bool needs_record = !std::ranges::all_of(ours.required, has_shape) ||
                            !std::ranges::all_of(ours.preferred, has_shape);
  if (!needs_record && !had_record) return;
  Node metadata = Child(pod, "metadata", Type::Map);
  Node annotations = Child(metadata, "annotations", Type::Map);
  if (needs_record) {
    annotations[kAddedAnnotation] = QuotedString(AffinityJson(ours));
    return;
  }
  annotations.remove(kAddedAnnotation);
  RemoveIfEmpty(metadata, "annotations");
  RemoveIfEmpty(pod, "metadata");
}

}  // namespace

void ReplaceAffinity(const NodeAffinity& ours, Node pod) {
  AffinityEditor editor(pod);
  Node edited(Type::Map);
  edited["affinity"] = YAML::Clone(YamlMember(pod["spec"], "affinity"));
  const Node affinity = Child(edited, "affinity", Type::Map);
  const Node node_affinity = Child(affinity, "nodeAffinity", Type::Map);
  editor.Require(ours.required, node_affinity);
  editor.Prefer(ours.preferred, node_affinity);
  if (!editor.removed_any() && ours.required.empty() && ours.preferred.empty()) return;
  RemoveIfEmpty(affinity, "nodeAffinity");
  pod["spec"]["affinity"] = affinity;
  RemoveIfEmpty(pod["spec"], "affinity");
  Record(ours, editor.has_record(), pod);
}

std::string AffinityJson(const NodeAffinity& affinity) {
  json written = json::object();
  for (const NodeTerm& term : affinity.required) {
    written[kRequiredAffinity]["nodeSelectorTerms"].push_back(JsonOfTerm(term));
  }
  for (const NodeTerm& term : affinity.preferred) {
    written[kPreferredAffinity].push_back(
        {{"weight", kPreferenceWeight}, {"preference", JsonOfTerm(term)}});
  }
  return written.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string AffinityYaml(const NodeAffinity& affinity) {
  Node pod(Type::Map);
  pod["spec"]["affinity"] = Node(Type::Map);
  ReplaceAffinity(affinity, pod);
  return WriteYaml(pod["spec"]);
}

std::string AffinityYaml(std::span<const Placement> placements, const NodeChoice& choice) {
  return AffinityYaml(DaemonAffinity(placements, choice));
}

}  // namespace launchgate
