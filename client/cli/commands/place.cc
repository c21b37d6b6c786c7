#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "launchgate/kubernetes.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"

namespace launchgate::cli {
namespace {

absl::StatusOr<PlaceOptions> FleetOf(const Options& options) {
  if (!options.server.empty() || !options.profiles.empty() || !options.device.empty()) {
    return absl::InvalidArgumentError(
        "place takes --node and --pool, not --server, --profile or --device");
  }
  PlaceOptions given{.nodes = options.nodes,
                     .pools = options.pools,
                     .client = options.client,
                     .local = options.local};
  if (options.timeout_seconds.has_value()) given.timeout = options.client.timeout;
  ABSL_ASSIGN_OR_RETURN(PlaceOptions fleet,
                        DiscoverFleet(std::move(given), {options.nodes_file, options.dns}));
  if (fleet.nodes.empty() && fleet.pools.empty()) {
    return absl::InvalidArgumentError("name the fleet with --node, --nodes-file, --dns or --pool");
  }
  return fleet;
}

// Reads one job, asks the fleet, and prints the ranking.
absl::StatusOr<PlacedJob> PlaceOne(const Options& options, const PlaceOptions& fleet,
                                   const PodImages& images, bool for_kubernetes) {
  Options input = options;
  if (!images.empty()) input.paths = images;
  ABSL_ASSIGN_OR_RETURN(Workload workload, ReadInput(input));
  const bool text_to_stderr = options.json || for_kubernetes;
  const auto print_text = text_to_stderr ? PrintToStderr : Print;
  if (!images.empty()) print_text(Printable(absl::StrJoin(images, ", ")) + ":\n");
  PrintNotes(workload.description, text_to_stderr);
  PlacedJob job{.images = images, .choice = {.allow_unknown = options.allow_unknown}};
  if (for_kubernetes) {
    ABSL_ASSIGN_OR_RETURN(job.choice, ChoiceFor(workload, options.allow_unknown));
  }
  ABSL_ASSIGN_OR_RETURN(job.placements, Place(WorkloadJob(std::move(workload)), fleet));
  if (options.json) {
    for (const Placement& placement : job.placements) Print(PlacementJson(placement));
  } else {
    print_text(RankingText(job.placements) + LeftOutText(job.placements, job.choice));
  }
  return job;
}

}  // namespace

absl::StatusOr<int> RunPlace(const Options& options) {
  const bool has_manifest = !options.manifest.empty();
  if (std::ranges::count(std::array{options.json, options.affinity, has_manifest, options.dra},
                         true) > 1) {
    return absl::InvalidArgumentError("give only one of --json, --affinity, --manifest and --dra");
  }
  std::string manifest;
  std::vector<PodImages> pods(1);
  if (has_manifest) {
    ABSL_ASSIGN_OR_RETURN(manifest, ReadTextFile(options.manifest));
    // A bad manifest is reported before any node is asked.
    ABSL_RETURN_IF_ERROR(WithPrefix(options.manifest, ManifestWithAffinity(manifest, {}).status()));
    if (options.paths.empty() && options.batch.empty()) {
      ABSL_ASSIGN_OR_RETURN(pods, ImagesOfManifest(manifest));
    }
  }
  ABSL_ASSIGN_OR_RETURN(const PlaceOptions fleet, FleetOf(options));
  std::vector<PlacedJob> jobs;
  for (const PodImages& images : pods) {
    ABSL_ASSIGN_OR_RETURN(PlacedJob job, PlaceOne(options, fleet, images,
                                                  options.affinity || has_manifest || options.dra));
    if (std::ranges::none_of(job.placements,
                             [&](const Placement& p) { return job.choice.Takes(p); })) {
      return ExitStatus(job.placements.front().decision);
    }
    jobs.push_back(std::move(job));
  }
  if (options.affinity) Print(AffinityYaml(jobs[0].placements, jobs[0].choice));
  if (options.dra) Print(DraSelector(jobs[0].placements, jobs[0].choice));
  if (has_manifest) {
    ABSL_ASSIGN_OR_RETURN(const std::string rewritten, ManifestWithAffinities(manifest, jobs));
    Print(rewritten);
  }
  return 0;
}

}  // namespace launchgate::cli
