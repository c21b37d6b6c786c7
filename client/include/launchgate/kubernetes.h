// A placement in Kubernetes' terms. Each function needs a node or a pool that is chosen.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "launchgate/place.h"

namespace launchgate {

// Which nodes the output selects.
struct NodeChoice {
  // Whether a node that answered is selected now.
  bool Takes(const Placement& placement) const;

  // Also those where the answer is unknown, but less preferred.
  bool allow_unknown = false;
  // If there are any, nodes are selected by capability and driver, and not by fingerprint.
  std::vector<v1::ArchitectureSupport> architectures;
};

// By capability and driver for a scanned workload with no launch shapes, and by fingerprint for any
// other.
absl::StatusOr<NodeChoice> ChoiceFor(const Workload& workload, bool allow_unknown);

// "affinity: ...", for a pod's spec.
std::string AffinityYaml(std::span<const Placement> placements, const NodeChoice& choice = {});

// The same documents, with that affinity ANDed into that of each pod spec that asks for a GPU. If
// none does, every pod spec gets it.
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
};

// As ManifestWithAffinity, with each pod spec's own job.
absl::StatusOr<std::string> ManifestWithAffinities(const std::string& yaml,
                                                   std::span<const PlacedJob> jobs);

// A CEL expression over the attributes that NVIDIA's DRA driver publishes.
std::string DraSelector(std::span<const Placement> placements, const NodeChoice& choice = {});

}  // namespace launchgate
