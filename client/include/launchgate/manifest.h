// A stream of Kubernetes objects, whose pod specs each get their own node affinity.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "launchgate/pod.h"

namespace launchgate {

class KubernetesManifest {
 public:
  // Finds the pod specs that ask for a GPU. With `all_if_none_asks`, a stream in which none does
  // has every container count as one that gets a GPU.
  static absl::StatusOr<KubernetesManifest> Parse(std::string yaml, bool all_if_none_asks = false);

  // Their rules are without what an earlier pass added.
  const std::vector<Pod>& pods() const { return pods_; }

  // About containers that ask for a GPU outside any pod spec, which are not placed.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // ANDs each affinity into its pod spec's own, in place of what an earlier pass added.
  // `affinities` is in step with the pods. If nothing changes, the input comes back byte for byte.
  absl::StatusOr<std::string> With(std::span<const NodeAffinity> affinities) const;

 private:
  KubernetesManifest() = default;

  std::string yaml_;
  bool all_if_none_asks_ = false;
  std::vector<Pod> pods_;
  std::vector<std::string> warnings_;
};

}  // namespace launchgate
