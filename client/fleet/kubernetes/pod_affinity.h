// Writes a node affinity into a pod spec's YAML. A malformed spec or object throws.
#pragma once

#include <yaml-cpp/yaml.h>

#include "launchgate/kubernetes.h"

namespace launchgate {

// The terms that RecordAffinity has listed in an object, for all of its pod specs together.
NodeAffinity RecordedAffinity(const YAML::Node& object);

// ANDs `ours` into the spec's own node affinity, in place of what an earlier call added.
void ReplaceAffinity(const NodeAffinity& ours, const NodeAffinity& recorded, YAML::Node spec);

// Lists `ours` in an annotation, unless its shape is enough. `position` is that of the pod spec
// within the object, whose own metadata is used since a custom kind's template may allow none.
void RecordAffinity(const NodeAffinity& ours, size_t position, const YAML::Node& object);

}  // namespace launchgate
