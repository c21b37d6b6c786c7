// A placement in Kubernetes' terms. Each function needs a node or a pool that is chosen.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "launchgate/place.h"

namespace launchgate {

struct JobSupport;

// Which nodes the output selects.
struct NodeChoice {
  // Whether a node that answered is selected now.
  bool Takes(const Placement& placement) const;

  // Also those where the answer is unknown, but less preferred.
  bool allow_unknown = false;
  // If there are any, nodes are selected by capability and driver, and not by fingerprint.
  std::vector<v1::ArchitectureSupport> architectures;
  // If set, it refines `architectures` by processor, model and driver.
  std::shared_ptr<const JobSupport> support;
  // Those that the job's host code is built for. Empty if the job has no host code.
  std::vector<std::string> processors;
};

// By capability and driver for a scanned workload with no launch shapes, and by fingerprint for any
// other.
absl::StatusOr<NodeChoice> ChoiceFor(const Workload& workload, bool allow_unknown);

// One of a node selector term's matchExpressions or, if `is_field`, of its matchFields.
struct NodeRequirement {
  auto operator<=>(const NodeRequirement&) const = default;

  std::string key;
  // As Kubernetes names it. Placement writes only "In" and "NotIn".
  std::string op;
  std::vector<std::string> values;
  bool is_field = false;
};

// A node must meet all of one term's requirements.
using NodeTerm = std::vector<NodeRequirement>;

// The labels that an affinity is written on.
enum class LabelSet : uint8_t {
  // The daemon's. Only nodes that run the daemon are selected.
  kLaunchgate,
  // Those that a cluster has with no daemon. The affinity is then at most one term, which keeps out
  // what refuses the job. So a gated pod's terms can gain it, and Karpenter can provision for it.
  kCluster,
};

struct NodeAffinity {
  // Alternatives. Empty if every node will do.
  std::vector<NodeTerm> required;
  std::vector<NodeTerm> preferred;
  // Where the terms select more or fewer nodes than take the job.
  std::vector<std::string> warnings;
};

// FAILED_PRECONDITION if the labels cannot tell the nodes that take the job from the others.
absl::StatusOr<NodeAffinity> AffinityFor(std::span<const Placement> placements,
                                         const NodeChoice& choice, LabelSet labels);

// "affinity: ...", for a pod's spec.
std::string AffinityYaml(const NodeAffinity& affinity);
// The same on the daemon's labels.
std::string AffinityYaml(std::span<const Placement> placements, const NodeChoice& choice = {});

// The value of a pod's `nodeAffinity`.
std::string AffinityJson(const NodeAffinity& affinity);

// The same documents, with that affinity ANDed into that of each pod spec that asks for a GPU. If
// none does, every pod spec gets it. launchgate/manifest.h can place each pod spec by itself.
absl::StatusOr<std::string> ManifestWithAffinity(const std::string& yaml,
                                                 std::span<const Placement> placements,
                                                 const NodeChoice& choice = {});

// The images of one such pod spec's containers that ask for a GPU, as references for ReadFacts.
using PodImages = std::vector<std::string>;

// Each different list once.
absl::StatusOr<std::vector<PodImages>> ImagesOfManifest(const std::string& yaml);

struct PlacedJob {
  // The pod specs that it is for; empty for all of them.
  PodImages images;
  std::vector<Placement> placements;
  NodeChoice choice;
  // For a person, about what was read.
  std::vector<std::string> notes;
  // There was nothing to judge, and every placement is unknown.
  bool no_gpu_code = false;
};

// As ManifestWithAffinity, with each pod spec's own job.
absl::StatusOr<std::string> ManifestWithAffinities(const std::string& yaml,
                                                   std::span<const PlacedJob> jobs);

// A CEL expression over the attributes that NVIDIA's DRA driver publishes. What does not fit
// Kubernetes' limit of 10 KiB is left out, and `warnings` then says so.
std::string DraSelector(std::span<const Placement> placements, const NodeChoice& choice = {},
                        std::vector<std::string>* warnings = nullptr);

}  // namespace launchgate
