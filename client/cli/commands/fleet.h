// The fleet that the flags of `place` name.
#pragma once

#include "client/cli/options.h"

namespace launchgate::cli {

struct Fleet {
  // Reads the files and resolves the names, and asks no daemon yet.
  static absl::StatusOr<Fleet> Of(const Options& options);

  // Fills in the inventory. The daemons' time comes off the timeout.
  absl::Status List();

  PodPlacerOptions settings;
  SiteFile site;
  std::vector<FleetNode> listed_nodes;
  Inventory inventory;
};

}  // namespace launchgate::cli
