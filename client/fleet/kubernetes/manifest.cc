#include "launchgate/manifest.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/fleet/kubernetes/objects.h"
#include "client/fleet/kubernetes/pod_affinity.h"
#include "client/fleet/kubernetes/terms.h"
#include "client/fleet/site/yaml.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

using YAML::Node;

struct PodTemplate {
  // Has `spec`, and may have `metadata`.
  Node node;
  // The object of the stream that holds the template.
  Node object;
  // Among that object's templates.
  size_t position = 0;
  NodeAffinity recorded;
};

std::string ObjectName(const Node& object) {
  const Node metadata = YamlMember(object, "metadata");
  std::string name = YamlMember(metadata, "name").Scalar();
  if (name.empty()) name = YamlMember(metadata, "generateName").Scalar();
  const std::string kind = YamlMember(object, "kind").Scalar();
  return absl::StrCat(kind.empty() ? "object" : kind, name.empty() ? "" : "/", name);
}

// The pod specs of a stream. A malformed one throws.
class PodFinder {
 public:
  PodFinder(const std::string& yaml, bool all_if_none_asks) : documents(ReadYaml(yaml)) {
    for (const Node& document : documents) {
      const Node items = YamlMember(document, "items");
      if (!items.IsSequence()) Visit(document, document);
      for (size_t i = 0; items.IsSequence() && i < items.size(); ++i) Visit(items[i], items[i]);
    }
    ReadPods(/*every_container=*/false);
    if (pods.empty() && all_if_none_asks) ReadPods(/*every_container=*/true);
  }

  const std::vector<Node> documents;
  // In step.
  std::vector<Pod> pods;
  std::vector<PodTemplate> pod_templates;
  // The objects that ask for a GPU outside any pod spec.
  std::vector<std::string> not_placed;

 private:
  // A pod spec is any `spec` with a list of containers, which finds those of custom kinds too.
  void Visit(const Node& node, const Node& object, std::string_view parent_key = "") {
    if (node.IsSequence()) {
      for (const Node& element : node) Visit(element, object);
    }
    if (!node.IsMap()) return;
    for (const auto& pair : node) {
      const std::string& key = pair.first.Scalar();
      if (key == "spec" && YamlMember(pair.second, "containers").IsSequence()) {
        const bool is_first = templates_.empty() || !templates_.back().object.is(object);
        templates_.push_back({node, object, is_first ? 0 : templates_.back().position + 1,
                              RecordedAffinity(object)});
      } else if ((absl::EndsWithIgnoreCase(parent_key, "resources") &&
                  (key == "limits" || key == "requests") &&
                  AmountsAskForGpu(JsonOfYaml(pair.second))) ||
                 (key == "podSpecPatch" &&
                  absl::StrContains(pair.second.Scalar(), "nvidia.com/"))) {
        const std::string name = ObjectName(object);
        if (not_placed.empty() || not_placed.back() != name) not_placed.push_back(name);
      } else {
        Visit(pair.second, object, key);
      }
    }
  }

  void ReadPods(bool every_container) {
    for (const PodTemplate& found : templates_) {
      const auto& [node, object, position, recorded] = found;
      if (!every_container && PodOfJson(JsonOfYaml(node)).containers.empty()) continue;
      const Node as_written = YAML::Clone(node);
      ReplaceAffinity({}, recorded, as_written["spec"]);
      Pod& pod = pods.emplace_back(PodOfJson(JsonOfYaml(as_written), every_container));
      pod.name_space = YamlMember(YamlMember(object, "metadata"), "namespace").Scalar();
      pod.owner = ObjectName(object);
      pod_templates.push_back(found);
    }
  }

  std::vector<PodTemplate> templates_;
};

PodImages ImagesOfPod(const Pod& pod) {
  std::set<std::string> images;
  for (const GpuContainer& container : pod.containers) {
    if (!container.image.empty()) images.insert("docker://" + container.image);
  }
  return {images.begin(), images.end()};
}

// Both have to hold.
NodeAffinity BothAffinities(const NodeAffinity& first, NodeAffinity second) {
  if (first.required.empty()) return second;
  for (const NodeTerm& term : std::exchange(second.required, {})) {
    for (NodeTerm joined : first.required) {
      joined.insert(joined.end(), term.begin(), term.end());
      second.required.push_back(std::move(joined));
    }
  }
  second.preferred.insert(second.preferred.end(), first.preferred.begin(), first.preferred.end());
  return second;
}

}  // namespace

absl::StatusOr<KubernetesManifest> KubernetesManifest::Parse(std::string yaml,
                                                             bool all_if_none_asks) {
  KubernetesManifest manifest;
  try {
    PodFinder found(yaml, all_if_none_asks);
    manifest.pods_ = std::move(found.pods);
    for (const std::string& name : found.not_placed) {
      manifest.warnings_.push_back(
          name + " asks for a GPU outside a pod spec, and that container is not placed");
    }
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  manifest.yaml_ = std::move(yaml);
  manifest.all_if_none_asks_ = all_if_none_asks;
  return manifest;
}

absl::StatusOr<std::string> KubernetesManifest::With(
    std::span<const NodeAffinity> affinities) const {
  if (affinities.size() != pods_.size()) {
    return absl::InvalidArgumentError("give one affinity for each of the manifest's pods");
  }
  try {
    const PodFinder found(yaml_, all_if_none_asks_);
    const auto values = [&] {
      std::vector<nlohmann::json> documents;
      std::ranges::transform(found.documents, std::back_inserter(documents), JsonOfYaml);
      return documents;
    };
    const std::vector<nlohmann::json> before = values();
    for (size_t i = 0; i < affinities.size(); ++i) {
      const auto& [node, object, position, recorded] = found.pod_templates[i];
      ReplaceAffinity(affinities[i], recorded, node["spec"]);
      RecordAffinity(affinities[i], position, object);
    }
    if (values() == before) return yaml_;
    return absl::StrJoin(found.documents, "---\n",
                         [](std::string* text, const Node& each) { *text += WriteYaml(each); });
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

absl::StatusOr<std::vector<PodImages>> ImagesOfManifest(const std::string& yaml) {
  ABSL_ASSIGN_OR_RETURN(const KubernetesManifest manifest,
                        KubernetesManifest::Parse(yaml, /*all_if_none_asks=*/true));
  std::vector<PodImages> lists;
  for (const Pod& pod : manifest.pods()) {
    const PodImages images = ImagesOfPod(pod);
    if (images.empty()) return absl::InvalidArgumentError("a pod spec names no image");
    if (std::ranges::count(lists, images) == 0) lists.push_back(images);
  }
  return lists;
}

absl::StatusOr<std::string> ManifestWithAffinities(const std::string& yaml,
                                                   std::span<const PlacedJob> jobs) {
  ABSL_ASSIGN_OR_RETURN(const KubernetesManifest manifest,
                        KubernetesManifest::Parse(yaml, /*all_if_none_asks=*/true));
  std::vector<NodeAffinity> affinities;
  for (const Pod& pod : manifest.pods()) {
    NodeAffinity& affinity = affinities.emplace_back();
    for (const PlacedJob& job : jobs) {
      if (job.no_gpu_code || (!job.images.empty() && job.images != ImagesOfPod(pod))) continue;
      affinity = BothAffinities(affinity, DaemonAffinity(job.placements, job.choice));
    }
  }
  return manifest.With(affinities);
}

absl::StatusOr<std::string> ManifestWithAffinity(const std::string& yaml,
                                                 std::span<const Placement> placements,
                                                 const NodeChoice& choice) {
  const PlacedJob job{{}, {placements.begin(), placements.end()}, choice};
  return ManifestWithAffinities(yaml, {&job, 1});
}

}  // namespace launchgate
