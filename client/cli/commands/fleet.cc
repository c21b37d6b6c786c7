#include "client/cli/commands/fleet.h"

#include "lib/base/status.h"
#include "lib/base/text_file.h"
#include "lib/base/time.h"

namespace launchgate::cli {

absl::StatusOr<Fleet> Fleet::Of(const Options& options) {
  if (!options.server.empty() || !options.profiles.empty() || !options.device.empty()) {
    return absl::InvalidArgumentError(
        "place takes --node and --pool, not --server, --profile or --device");
  }
  Fleet fleet;
  fleet.settings.allow_unknown = options.allow_unknown;
  fleet.settings.for_affinity = options.affinity || !options.manifest.empty();
  PlaceOptions given{.nodes = options.nodes,
                     .pools = options.pools,
                     .client = options.client,
                     .local = options.local};
  if (options.timeout_seconds.has_value()) given.timeout = options.client.timeout;
  PlaceOptions& place = fleet.settings.place;
  ABSL_ASSIGN_OR_RETURN(place, DiscoverFleet(std::move(given), {options.nodes_file, options.dns}));
  if (!options.site.empty()) {
    ABSL_ASSIGN_OR_RETURN(fleet.site, ReadSiteFile(options.site));
  }
  if (!options.node_list.empty()) {
    ABSL_ASSIGN_OR_RETURN(ClusterObjects objects, ReadClusterObjects(options.node_list));
    if (objects.nodes.empty()) {
      return absl::InvalidArgumentError(InputName(options.node_list) + " holds no Node");
    }
    fleet.listed_nodes = std::move(objects.nodes);
  }
  if (place.nodes.empty() && place.pools.empty() && options.site.empty() &&
      options.node_list.empty()) {
    return absl::InvalidArgumentError(
        "name the fleet with --site, --node-list, --node, --nodes-file, --dns or --pool");
  }
  return fleet;
}

absl::Status Fleet::List() {
  const Clock::time_point start = Clock::now();
  ABSL_ASSIGN_OR_RETURN(inventory, ListFleet(settings.place));
  settings.place.timeout -= std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start);
  AddSite(site, &inventory);
  AddNodes(std::move(listed_nodes), &inventory);
  if (!inventory.kinds.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("none of the listed Nodes has a GPU");
}

}  // namespace launchgate::cli
