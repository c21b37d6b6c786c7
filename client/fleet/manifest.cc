// Finds the pods of a manifest that use a GPU, and gives them their affinities.

#include <algorithm>
#include <set>
#include <stdexcept>

#include "absl/strings/str_join.h"
#include "client/fleet/affinity.h"
#include "client/fleet/yaml.h"

namespace launchgate {
namespace {

using YAML::Node;

// Null where there is none.
Node MemberOf(const Node& map, const char* key) {
  return map.IsMap() && map[key].IsDefined() ? map[key] : Node();
}

// Through the device plugin, or through a DRA claim.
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
