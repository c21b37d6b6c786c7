// Writes a node affinity into a pod spec's YAML.
#pragma once

#include <yaml-cpp/yaml.h>

#include "launchgate/kubernetes.h"

namespace launchgate {

// ANDs `ours` into the pod's own node affinity, in place of what an earlier call added. `pod` has
// `spec`, and may have `metadata`. A malformed pod throws.
void ReplaceAffinity(const NodeAffinity& ours, YAML::Node pod);

}  // namespace launchgate
