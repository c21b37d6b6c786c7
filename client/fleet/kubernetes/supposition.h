#pragma once

#include "launchgate/audit.h"

namespace launchgate {

// The kinds of node that a cluster would have after a change.
absl::StatusOr<Inventory> SupposedInventory(std::vector<FleetNode> nodes, SiteFile site,
                                            const Supposition& supposition);

}  // namespace launchgate
