#include <algorithm>

#include "absl/strings/str_join.h"
#include "client/fleet/kinds.h"
#include "client/fleet/kubernetes/node_rules.h"
#include "client/fleet/kubernetes/terms.h"
#include "client/fleet/worst.h"
#include "launchgate/pod.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

using absl::StrCat;

// `worst` is in the inventory's order.
void WorsenEach(const std::vector<Placement>& placements, const std::string& prefix,
                std::vector<Placement>* worst) {
  for (const Placement& own : placements) {
    Placement& kept = worst->at(own.kind);
    WorsenBy(own, prefix, &kept);
    kept.kind_decision = Worse(kept.kind_decision, own.kind_decision);
    kept.fingerprint_fits &= own.fingerprint_fits;
    Lower(own.occupancy, &kept.occupancy);
    if (!kept.fingerprint_fits) kept.occupancy.reset();
  }
}

// Keeps the nodes that may pass a test. A daemon that did not answer has none, and is kept.
template <typename Test>
std::vector<Placement> Narrowed(std::vector<Placement> placements, const Test& test,
                                v1::DecisionCounts* ruled_out) {
  std::vector<Placement> kept;
  for (Placement& placement : placements) {
    const size_t dropped =
        std::erase_if(placement.nodes, [&](const auto& node) { return test(*node) == Match::kNo; });
    for (size_t i = 0; i < dropped; ++i) CountDecision(placement.decision, ruled_out);
    if (dropped == 0 || !placement.nodes.empty()) kept.push_back(std::move(placement));
  }
  return kept;
}

// Terms by capability need no node's answer, so a daemon that is down does not hold them back.
bool SilentDaemonMayTake(std::span<const Placement> placements, const NodeChoice& choice) {
  const auto is_silent = [](const Placement& placement) {
    return placement.source == KindSource::kDaemon &&
           placement.kind_decision == v1::DECISION_UNSPECIFIED;
  };
  return std::ranges::any_of(placements, is_silent) &&
         std::ranges::any_of(SupportRows(choice), [&](const JobSupport::Row& row) {
           return TakesWithSomeDriver(choice, row);
         });
}

}  // namespace

absl::StatusOr<PlacedJob> PlaceWorkload(Workload workload, const Inventory& inventory,
                                        const PodPlacerOptions& options) {
  PlacedJob job{.choice = {.allow_unknown = options.allow_unknown}};
  job.notes.assign(workload.description.notes().begin(), workload.description.notes().end());
  if (options.for_affinity) {
    ABSL_ASSIGN_OR_RETURN(job.choice, ChoiceFor(workload, options.allow_unknown));
  }
  ABSL_ASSIGN_OR_RETURN(job.placements,
                        Place(WorkloadJob(std::move(workload)), inventory, options.place));
  return job;
}

PlacedJob WorstOfContainers(std::span<const GpuContainer> containers,
                            std::span<const PlacedJob* const> jobs) {
  PlacedJob worst{.placements = jobs[0]->placements, .no_gpu_code = true};
  std::ranges::sort(worst.placements, std::less(), &Placement::kind);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const PlacedJob& job = *jobs[i];
    const std::string prefix =
        jobs.size() > 1 ? StrCat("container ", containers[i].name, ": ") : "";
    for (const std::string& note : job.notes) worst.notes.push_back(prefix + note);
    if (job.no_gpu_code) continue;
    if (containers[i].has_env_from) {
      worst.notes.push_back(
          prefix + "variables from envFrom are not read, and are taken not to bear on start-up");
    }
    if (std::exchange(worst.no_gpu_code, false)) {
      worst.choice = job.choice;
      for (const Placement& own : job.placements) {
        worst.placements.at(own.kind) = own;
        worst.placements[own.kind].decision = v1::DECISION_ADMIT;
      }
    }
    Intersect(job.choice, &worst.choice);
    WorsenEach(job.placements, prefix, &worst.placements);
  }
  Rank(worst.placements);
  return worst;
}

absl::StatusOr<PlacedJob> PodPlacer::JudgeOne(const GpuContainer& container) {
  if (std::exchange(last_image_, container.image) != container.image) {
    last_facts_ = read_("docker://" + container.image);
  }
  if (FoundNoGpuCode(last_facts_.status())) {
    return PlacedJob{.placements = Unjudged(inventory_),
                     .notes = {StrCat(container.image, " holds no GPU code")},
                     .no_gpu_code = true};
  }
  ABSL_RETURN_IF_ERROR(last_facts_.status());
  return PlaceWorkload(AsStartedBy(container, *last_facts_), inventory_, options_);
}

absl::StatusOr<PlacedJob> PodPlacer::Judge(std::span<const GpuContainer> containers) {
  if (containers.empty()) return PlacedJob{.placements = Unjudged(inventory_), .no_gpu_code = true};
  std::vector<const PlacedJob*> jobs;
  for (const GpuContainer& container : containers) {
    if (container.image.empty()) {
      return absl::InvalidArgumentError(
          StrCat("the container ", container.name, " names no image"));
    }
    GpuContainer key = container;
    key.name.clear();
    const auto [entry, is_new] = jobs_.try_emplace(key);
    if (is_new) entry->second = JudgeOne(container);
    ABSL_RETURN_IF_ERROR(entry->second.status());
    jobs.push_back(&*entry->second);
  }
  return WorstOfContainers(containers, jobs);
}

absl::StatusOr<PodPlacement> PlacePod(const PlacedJob& job, const NodeRules& rules,
                                      std::optional<LabelSet> labels) {
  PodPlacement pod;
  std::set<std::string> keys;
  std::set<std::string> taints;
  // Taints and resources change, so the affinity covers every node that the pod selects.
  const std::vector<Placement> selected = Narrowed(
      job.placements, [&](const FleetNode& node) { return IsSelected(node, rules, &keys); },
      &pod.ruled_out);
  pod.usable = Narrowed(
      selected, [&](const FleetNode& node) { return HasRoom(node, rules, &taints); },
      &pod.ruled_out);
  if (job.no_gpu_code) {
    pod.affinity.emplace();
    return pod;
  }
  if (!keys.empty()) {
    pod.warnings.push_back(StrCat("the pod selects by ", absl::StrJoin(keys, ", "),
                                  ", which only a list of Nodes tells, so it may use fewer nodes "
                                  "than are counted"));
  }
  if (!taints.empty()) {
    pod.warnings.push_back(StrCat("nodes with the taint ", absl::StrJoin(taints, ", "),
                                  " are counted, but the pod may use them only if the API server "
                                  "adds the toleration"));
  }
  pod.decision = pod.usable.empty() ? v1::DECISION_REJECT : pod.usable.front().decision;
  pod.has_node = std::ranges::any_of(pod.usable,
                                     [&](const Placement& each) { return job.choice.Takes(each); });
  if (labels.has_value() && (pod.has_node || SilentDaemonMayTake(pod.usable, job.choice))) {
    ABSL_ASSIGN_OR_RETURN(pod.affinity, AffinityFor(selected, job.choice, *labels));
    std::ranges::copy(pod.affinity->warnings, std::back_inserter(pod.warnings));
  }
  return pod;
}

}  // namespace launchgate
