#pragma once

#include <yaml-cpp/yaml.h>

#include "launchgate/kubernetes.h"

namespace launchgate {

// ANDs a placement into a pod spec's own node affinity. A malformed spec throws.
void AddAffinity(std::span<const Placement> placements, const NodeChoice& choice,
                 const YAML::Node& pod_spec);

}  // namespace launchgate
