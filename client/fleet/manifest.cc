// Writes a node affinity: by itself, or into each pod spec of a manifest that uses a GPU.

#include <algorithm>
#include <set>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/fleet/node_terms.h"
#include "client/fleet/site/yaml.h"

namespace launchgate {
namespace {

using YAML::Node;
using Type = YAML::NodeType;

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

// Adds our requirements to a node selector's `term`, and returns the term.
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

// ANDs a placement into a pod spec's own node affinity. A malformed spec throws.
void AddAffinity(std::span<const Placement> placements, const NodeChoice& choice,
                 const Node& pod_spec) {
  const Node node_affinity =
      Child(Child(pod_spec, "affinity", Type::Map), "nodeAffinity", Type::Map);
  Require(NodeTerms(placements, choice), node_affinity);
  if (choice.allow_unknown) PreferAdmitted(placements, choice, node_affinity);
}

// Returns map[key], or a null node if there is no such member.
Node MemberOf(const Node& map, const char* key) {
  return map.IsMap() && map[key].IsDefined() ? map[key] : Node();
}

// A container asks for a GPU through the device plugin, or through a DRA claim.
bool AsksForGpu(const Node& container) {
  const Node resources = MemberOf(container, "resources");
  for (const char* key : {"limits", "requests"}) {
    const Node amounts = MemberOf(resources, key);
    if (!amounts.IsMap()) continue;
    for (const auto& amount : amounts) {
      const std::string& name = amount.first.Scalar();
      if ((name.starts_with("nvidia.com/gpu") || name.starts_with("nvidia.com/mig-")) &&
          amount.second.Scalar() != "0") {
        return true;
      }
    }
  }
  return MemberOf(resources, "claims").size() != 0;
}

std::vector<Node> Containers(const Node& pod_spec) {
  std::vector<Node> containers;
  for (const char* key : {"initContainers", "containers"}) {
    const Node list = MemberOf(pod_spec, key);
    if (!list.IsSequence()) continue;
    for (const Node& container : list) containers.push_back(container);
  }
  return containers;
}

// A pod spec is any `spec` with a list of containers, which finds those of custom kinds too.
void FindPodSpecs(const Node& node, std::vector<Node>* specs) {
  if (node.IsSequence()) {
    for (const Node& element : node) FindPodSpecs(element, specs);
  } else if (node.IsMap()) {
    for (const auto& pair : node) {
      if (pair.first.Scalar() == "spec" && MemberOf(pair.second, "containers").IsSequence()) {
        specs->push_back(pair.second);
      } else {
        FindPodSpecs(pair.second, specs);
      }
    }
  }
}

struct GpuPod {
  Node spec;
  PodImages images;
};

std::vector<GpuPod> GpuPods(const std::vector<Node>& documents) {
  std::vector<Node> specs;
  for (const Node& document : documents) FindPodSpecs(document, &specs);
  if (specs.empty())
    throw std::invalid_argument("it holds no pod spec; give a Pod, a Job or the like");
  const auto asks = [](const Node& spec) {
    return std::ranges::any_of(Containers(spec), AsksForGpu);
  };
  const bool any_asks = std::ranges::any_of(specs, asks);
  std::vector<GpuPod> pods;
  for (const Node& spec : specs) {
    if (any_asks && !asks(spec)) continue;
    std::set<std::string> images;
    for (const Node& container : Containers(spec)) {
      const std::string image = MemberOf(container, "image").Scalar();
      if (!image.empty() && (!any_asks || AsksForGpu(container)))
        images.insert("docker://" + image);
    }
    pods.push_back({spec, {images.begin(), images.end()}});
  }
  return pods;
}

}  // namespace

std::string AffinityYaml(std::span<const Placement> placements, const NodeChoice& choice) {
  const Node pod_spec(Type::Map);
  AddAffinity(placements, choice, pod_spec);
  return WriteYaml(pod_spec);
}

absl::StatusOr<std::vector<PodImages>> ImagesOfManifest(const std::string& yaml) {
  std::vector<PodImages> lists;
  try {
    for (const GpuPod& pod : GpuPods(ReadYaml(yaml))) {
      if (pod.images.empty()) return absl::InvalidArgumentError("a pod spec names no image");
      if (std::ranges::count(lists, pod.images) == 0) lists.push_back(pod.images);
    }
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return lists;
}

absl::StatusOr<std::string> ManifestWithAffinities(const std::string& yaml,
                                                   std::span<const PlacedJob> jobs) {
  try {
    const std::vector<Node> documents = ReadYaml(yaml);
    for (const GpuPod& pod : GpuPods(documents)) {
      for (const PlacedJob& job : jobs) {
        if (job.images.empty() || job.images == pod.images) {
          AddAffinity(job.placements, job.choice, pod.spec);
        }
      }
    }
    return absl::StrJoin(documents, "---\n",
                         [](std::string* text, const Node& each) { *text += WriteYaml(each); });
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

absl::StatusOr<std::string> ManifestWithAffinity(const std::string& yaml,
                                                 std::span<const Placement> placements,
                                                 const NodeChoice& choice) {
  const PlacedJob job{{}, {placements.begin(), placements.end()}, choice};
  return ManifestWithAffinities(yaml, {&job, 1});
}

}  // namespace launchgate
