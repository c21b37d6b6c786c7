#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/commands/fleet.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "launchgate/manifest.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/check/roles.h"

namespace launchgate::cli {
namespace {

absl::Status CheckPlaceUsage(const Options& options) {
  const bool has_manifest = !options.manifest.empty();
  const int forms = options.affinity + has_manifest + options.dra + options.slurm;
  if (forms > 1 || (options.json && forms == 1 && !has_manifest)) {
    return absl::InvalidArgumentError(
        "give only one of --json, --affinity, --manifest, --dra and --slurm, or --json with "
        "--manifest");
  }
  const bool has_other_nodes = !options.nodes.empty() || !options.nodes_file.empty() ||
                               !options.dns.empty() || !options.pools.empty() ||
                               !options.node_list.empty();
  if (options.slurm && (options.site.empty() || has_other_nodes)) {
    return absl::InvalidArgumentError(
        "--slurm takes its nodes from --site alone, which gives each kind's features");
  }
  if (options.each && has_manifest) {
    return absl::InvalidArgumentError(
        "--each does not go with --manifest, which judges each container alone");
  }
  if (!options.constraint.empty() && !options.slurm) {
    return absl::InvalidArgumentError("--constraint needs --slurm");
  }
  if (options.labels.has_value() && !options.affinity && !has_manifest) {
    return absl::InvalidArgumentError("--labels needs --affinity or --manifest");
  }
  return absl::OkStatus();
}

LabelSet LabelsOf(const Options& options) {
  const bool needs_no_daemon = !options.site.empty() || !options.node_list.empty();
  return options.labels.value_or(needs_no_daemon ? LabelSet::kCluster : LabelSet::kLaunchgate);
}

absl::StatusOr<Workload> ReadJob(Options options) {
  std::vector<std::string> notes;
  for (std::string& path : options.paths) {
    const std::string given = path;
    ABSL_ASSIGN_OR_RETURN(path, PathOfProgram(given));
    if (path != given) notes.push_back(Printable(absl::StrCat(given, " stands for ", path)));
  }
  ABSL_ASSIGN_OR_RETURN(Workload workload, ReadInput(options));
  workload.description.mutable_notes()->Add(notes.begin(), notes.end());
  return workload;
}

// Reads the paths or the batch, and only then asks the fleet.
absl::StatusOr<PlacedJob> PlaceInput(const Options& options, Fleet* fleet) {
  if (options.each && options.paths.size() > 1) {
    ABSL_RETURN_IF_ERROR(fleet->List());
    const auto read = [&](const std::string& path) {
      Options one = options;
      one.paths = {path};
      return ReadJob(std::move(one));
    };
    return PlaceEach(options.paths, read, fleet->inventory, fleet->settings);
  }
  ABSL_ASSIGN_OR_RETURN(Workload workload, ReadJob(options));
  ABSL_RETURN_IF_ERROR(fleet->List());
  return PlaceWorkload(std::move(workload), fleet->inventory, fleet->settings);
}

// `output` is set once there is something to print.
absl::StatusOr<int> PlaceJob(const Options& options, std::string* output) {
  ABSL_ASSIGN_OR_RETURN(Fleet fleet, Fleet::Of(options));
  ABSL_ASSIGN_OR_RETURN(const PlacedJob job, PlaceInput(options, &fleet));
  LogPlacement(job.placements, fleet.inventory, options.client);
  if (options.json) {
    PrintToStderr(NotesText(job.notes));
    for (const Placement& placement : job.placements) *output += PlacementJson(placement);
  } else {
    (options.affinity || options.dra || options.slurm ? PrintToStderr : Print)(
        NotesText(job.notes) + RankingText(job.placements) +
        LeftOutText(job.placements, job.choice));
  }
  ABSL_ASSIGN_OR_RETURN(
      PodPlacement placed,
      PlacePod(job, NodeRules::AnyNode(),
               options.affinity ? std::optional(LabelsOf(options)) : std::nullopt));
  if (placed.affinity.has_value()) *output = AffinityYaml(*placed.affinity);
  if (options.dra && placed.has_node)
    *output = DraSelector(job.placements, job.choice, &placed.warnings);
  if (options.slurm) {
    ABSL_ASSIGN_OR_RETURN(
        const SlurmConstraint constraint,
        ConstraintFor(fleet.site, job.placements, options.allow_unknown, options.constraint));
    *output = constraint.expression + "\n";
    placed.warnings = constraint.warnings;
  }
  PrintWarnings(placed.warnings);
  return placed.has_node ? 0 : ExitStatus(placed.decision);
}

// The pod's namespace and owner stand in for a tenant and a job that were not named.
void LogPod(const Pod& pod, const PodPlacement& placed, const Fleet& fleet) {
  ClientOptions client = fleet.settings.place.client;
  if (client.tenant.empty()) client.tenant = pod.name_space;
  if (client.job.empty()) client.job = pod.owner;
  LogPlacement(placed.usable, fleet.inventory, client);
}

absl::StatusOr<int> PlaceManifest(const Options& options, std::string* output) {
  const bool has_input = !options.paths.empty() || !options.batch.empty();
  ABSL_ASSIGN_OR_RETURN(std::string text, ReadTextFile(options.manifest));
  const absl::StatusOr<KubernetesManifest> manifest =
      KubernetesManifest::Parse(std::move(text), /*all_if_none_asks=*/has_input);
  ABSL_RETURN_IF_ERROR(WithPrefix(InputName(options.manifest), manifest.status()));
  PrintWarnings(manifest->warnings());
  ABSL_ASSIGN_OR_RETURN(Fleet fleet, Fleet::Of(options));
  std::optional<Workload> given;
  if (has_input) {
    ABSL_ASSIGN_OR_RETURN(given, ReadJob(options));
  }
  if (!manifest->pods().empty()) {
    ABSL_RETURN_IF_ERROR(fleet.List());
  }
  PodPlacer placer = given.has_value()
                         ? PodPlacer(*std::move(given), fleet.inventory, fleet.settings)
                         : PodPlacer(ImageReaderOf(options), fleet.inventory, fleet.settings);
  std::vector<NodeAffinity> affinities;
  v1::Decision worst = v1::DECISION_ADMIT;
  for (const Pod& pod : manifest->pods()) {
    const absl::StatusOr<PlacedJob> job = placer.Judge(pod.containers);
    ABSL_RETURN_IF_ERROR(WithPrefix(pod.owner, job.status()));
    ABSL_ASSIGN_OR_RETURN(const PodPlacement placed, PlacePod(*job, pod.rules, LabelsOf(options)));
    if (options.json) {
      *output += PodJson(pod, *job, placed);
    } else {
      PrintToStderr(PodText(pod, *job, placed));
      PrintWarnings(placed.warnings);
    }
    if (placed.affinity.has_value()) affinities.push_back(*placed.affinity);
    if (placed.decision == v1::DECISION_UNSPECIFIED) continue;
    LogPod(pod, placed, fleet);
    if (!placed.has_node) worst = Worse(worst, placed.decision);
  }
  if (!options.json && affinities.size() == manifest->pods().size()) {
    ABSL_ASSIGN_OR_RETURN(*output, manifest->With(affinities));
  }
  return ExitStatus(worst);
}

}  // namespace

absl::StatusOr<int> RunPlace(const Options& options) {
  ABSL_RETURN_IF_ERROR(CheckPlaceUsage(options));
  std::string output;
  ABSL_ASSIGN_OR_RETURN(const int status,
                        (options.manifest.empty() ? PlaceJob : PlaceManifest)(options, &output));
  Print(output);
  return status;
}

}  // namespace launchgate::cli
