// Placements in words.
#pragma once

#include <string>
#include <vector>

#include "launchgate/kubernetes.h"

namespace launchgate::cli {

// The name that the daemon gave, or else its address. Not yet printable.
std::string NodeName(const Placement& placement);

// "8 x NVIDIA L4"
std::string GpusText(const Placement& placement);

// A row for each node, and the counts below.
std::string RankingText(const std::vector<Placement>& placements);

// A line that names the nodes which are not chosen because they are unknown; empty for none.
std::string LeftOutText(const std::vector<Placement>& placements, const NodeChoice& choice);

}  // namespace launchgate::cli
