#include "launchgate/place.h"

#include <algorithm>
#include <tuple>

#include "client/fleet/group.h"
#include "client/fleet/kinds.h"
#include "client/fleet/worst.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr size_t kAttemptsPerGroup = 3;
// Each may start compilers, for a pool, and holds a job's verdicts.
constexpr size_t kGroupsAtOnce = 16;

// A daemon of release 0.1.0 gives no details, and so does not tell a wrong job from a large one.
bool SaysJobIsWrong(const Group& group, bool another_judged_it) {
  if (!absl::IsInvalidArgument(group.status)) return false;
  const Placement& member = *group.members.front();
  if (member.source == KindSource::kDaemon && member.node.settings_digest().empty()) {
    return !another_judged_it;
  }
  return DetailsOf(group.status).value_or(v1::ErrorDetails()).limit() == v1::LIMIT_UNSPECIFIED;
}

class Placer {
 public:
  Placer(const Job& job, const PlaceOptions& options)
      : job_(job), options_(options), deadline_(Clock::now() + options.timeout) {}

  void RunJob(Group* group) const {
    std::vector<const Placement*> candidates;
    for (const Placement* member : group->members) {
      if (candidates.size() < kAttemptsPerGroup &&
          std::ranges::all_of(member->node.devices(), IsUsable)) {
        candidates.push_back(member);
      }
    }
    for (const Placement* candidate : candidates) {
      // A node that stalls must leave the next one some time.
      const Clock::duration spare = (deadline_ - Clock::now()) / 3;
      const bool last = candidate == candidates.back() || spare < Clock::duration::zero();
      group->status = RunJobOn(*candidate, last ? deadline_ : deadline_ - spare, group);
      if (group->status.ok()) return;
      if (absl::IsInvalidArgument(group->status)) {
        // Daemons that do not state their settings may differ in a limit.
        if (candidate->node.settings_digest().empty()) continue;
        return;
      }
      group->status = {group->status.code(),
                       StrCat("no node of this kind judged the job: ", group->status.message())};
    }
  }

 private:
  absl::StatusOr<Client> Open(const Placement& target, Clock::time_point until) const {
    if (target.source != KindSource::kDaemon) {
      LocalOptions local = options_.local;
      local.deadline = until;
      const auto& devices = target.node.devices();
      return Client::ForDevices({devices.begin(), devices.end()}, local);
    }
    ClientOptions options = options_.client;
    options.timeout = options_.timeout;
    return ConnectOnce(target.address, options, until);
  }

  absl::Status RunJobOn(const Placement& target, Clock::time_point until, Group* group) const {
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(target, until));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Fit> fits, job_(client.ForPlacement(), target.node));
    if (std::cmp_not_equal(fits.size(), target.node.devices_size())) {
      return absl::AbortedError("its devices changed meanwhile");
    }
    group->SetFits(target.node, fits);
    return absl::OkStatus();
  }

  const Job& job_;
  const PlaceOptions& options_;
  const Clock::time_point deadline_;
};

void ApplyDoubt(const std::string& doubt, Placement* placement) {
  if (doubt.empty() || placement->kind_decision != v1::DECISION_ADMIT) return;
  Worsen(v1::DECISION_UNKNOWN, doubt, placement);
  placement->kind_decision = v1::DECISION_UNKNOWN;
  placement->fingerprint_fits = false;
}

}  // namespace

std::string NodeName(const Placement& placement) {
  if (placement.is_pool) return placement.address;
  const std::string& name =
      placement.nodes.empty() ? placement.node.node_name() : placement.nodes.front()->name;
  return name.empty() ? placement.address : name;
}

std::vector<Placement> Unjudged(const Inventory& inventory) {
  std::vector<Placement> placements;
  placements.reserve(inventory.kinds.size());
  for (const NodeKind& kind : inventory.kinds) {
    placements.push_back(
        {.address = kind.name,
         .is_pool = kind.source == KindSource::kPool || kind.source == KindSource::kSiteFile,
         .node = kind.gpus,
         .reason = kind.gpus.devices().empty() ? kind.doubt : "",
         .kind = placements.size(),
         .source = kind.source,
         .nodes = kind.nodes});
  }
  return placements;
}

void Rank(std::span<Placement> placements) {
  std::ranges::sort(placements, std::less(), [](const Placement& p) {
    const double share = p.decision == v1::DECISION_UNKNOWN ? p.working_share.value_or(0) : 0;
    return std::tuple(Severity(p.decision), -share, !p.warning.empty(), p.is_pool,
                      -p.occupancy.value_or(0), UINT64_MAX - p.free_memory_bytes.value_or(0),
                      p.kind);
  });
}

absl::StatusOr<std::vector<Placement>> Place(const Job& job, const Inventory& inventory,
                                             const PlaceOptions& options) {
  const Placer placer(job, options);
  std::vector<Placement> placements = Unjudged(inventory);
  std::vector<Group> groups = MakeGroups(placements);
  ParallelFor(groups.size(), std::min(options.parallelism, kGroupsAtOnce),
              [&](size_t i) { placer.RunJob(&groups[i]); });
  const bool judged = std::ranges::any_of(groups, &absl::Status::ok, &Group::status);
  for (const Group& group : groups) {
    if (SaysJobIsWrong(group, judged)) return group.status;
    for (Placement* member : group.members) {
      group.Decide(member);
      ApplyDoubt(inventory.kinds[member->kind].doubt, member);
    }
  }
  ShareAmongFingerprints(placements);
  Rank(placements);
  return placements;
}

v1::DecisionCounts CountNodes(std::span<const Placement> placements) {
  v1::DecisionCounts counts;
  for (const Placement& placement : placements) {
    CountDecision(placement.decision, &counts, std::max<size_t>(placement.nodes.size(), 1));
  }
  return counts;
}

absl::StatusOr<std::vector<Placement>> Place(const Job& job, const PlaceOptions& options) {
  const Clock::time_point start = Clock::now();
  ABSL_ASSIGN_OR_RETURN(const Inventory inventory, ListFleet(options));
  PlaceOptions rest = options;
  rest.timeout -= std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start);
  ABSL_ASSIGN_OR_RETURN(std::vector<Placement> placements, Place(job, inventory, rest));
  LogPlacement(placements, inventory, options.client);
  return placements;
}

}  // namespace launchgate
