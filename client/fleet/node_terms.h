// Chooses the requirements on nodes that select those which take a job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "launchgate/kubernetes.h"

namespace launchgate {

struct Requirement {
  // A label or, if `is_field`, a field of the Node.
  std::string key;
  bool negated = false;
  std::vector<std::string> values;
  bool is_field = false;
};

// A node must meet all of one term's requirements.
using NodeTerm = std::vector<Requirement>;

// The nodes that are not taken, and that a selection by kind could still let in.
std::vector<const Placement*> LeftOutOneByOne(std::span<const Placement> placements,
                                              const NodeChoice& choice);

// The alternatives. With no choice of node, there is one that matches none.
std::vector<NodeTerm> NodeTerms(std::span<const Placement> placements, const NodeChoice& choice);

}  // namespace launchgate
