#include "launchgate/place.h"

#include <algorithm>
#include <tuple>

#include "client/fleet/group.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/check/roles.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

using absl::StrCat;

// Listing devices takes a daemon no work, so one that needs longer is of no use to a scheduler.
constexpr std::chrono::milliseconds kLongestListing = std::chrono::seconds(5);
constexpr size_t kAttemptsPerGroup = 3;
// Each may start compilers, for a pool, and holds a job's verdicts.
constexpr size_t kGroupsAtOnce = 16;

// A daemon of release 0.1.0 gives no details, and so does not tell a wrong job from a large one.
bool SaysJobIsWrong(const Group& group, bool another_judged_it) {
  if (!absl::IsInvalidArgument(group.status)) return false;
  if (group.members.front()->node.settings_digest().empty()) return !another_judged_it;
  return DetailsOf(group.status).value_or(v1::ErrorDetails()).limit() == v1::LIMIT_UNSPECIFIED;
}

class Placer {
 public:
  Placer(const Job& job, const PlaceOptions& options)
      : job_(job), options_(options), deadline_(Clock::now() + options.timeout) {}

  absl::Status ListPool(Placement* pool) const {
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(*pool, deadline_));
    ABSL_ASSIGN_OR_RETURN(pool->node, client.ListDevices());
    if (!pool->node.fingerprint().empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        StrCat("the profile ", pool->address,
               " was saved while a fault hid some capabilities, and so has no fingerprint to "
               "select nodes by; save it again"));
  }

  // Half of the time is kept for the job itself. A node that does not answer is no error.
  absl::Status ListNode(Placement* node) const {
    const Clock::time_point until =
        std::min(deadline_ - options_.timeout / 2, Clock::now() + kLongestListing);
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(*node, until));
    absl::StatusOr<v1::ListDevicesResponse> listed = client.ListDevices();
    if (!listed.ok()) {
      node->reason = listed.status().message();
    } else if (listed->devices().empty()) {
      node->reason = "the daemon lists no GPU";
    } else {
      node->node = *std::move(listed);
    }
    return absl::OkStatus();
  }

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
    if (target.is_pool) {
      LocalOptions local = options_.local;
      local.deadline = until;
      return Client::ForProfiles({target.address}, local);
    }
    ClientOptions options = options_.client;
    options.timeout = options_.timeout;
    options.deadline = until;
    options.reconnect_for = {};
    return Client::Connect(target.address, options);
  }

  absl::Status RunJobOn(const Placement& target, Clock::time_point until, Group* group) const {
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(target, until));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Fit> fits, job_(client, target.node));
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

auto Rank(const Placement& p) {
  return std::tuple(Severity(p.decision), !p.warning.empty(), p.is_pool, -p.occupancy.value_or(0),
                    UINT64_MAX - p.free_memory_bytes.value_or(0));
}

}  // namespace

absl::StatusOr<std::vector<Placement>> Place(const Job& job, const PlaceOptions& options) {
  const Placer placer(job, options);
  std::vector<Placement> placements;
  placements.reserve(options.nodes.size() + options.pools.size());
  for (const std::string& node : options.nodes) placements.push_back({.address = node});
  for (const std::string& pool : options.pools) {
    placements.push_back({.address = pool, .is_pool = true});
    ABSL_RETURN_IF_ERROR(placer.ListPool(&placements.back()));
  }
  std::vector<absl::Status> listed(options.nodes.size());
  ParallelFor(listed.size(), options.parallelism,
              [&](size_t i) { listed[i] = placer.ListNode(&placements[i]); });
  for (const absl::Status& status : listed) ABSL_RETURN_IF_ERROR(status);

  std::vector<Group> groups = MakeGroups(placements);
  ParallelFor(groups.size(), std::min(options.parallelism, kGroupsAtOnce),
              [&](size_t i) { placer.RunJob(&groups[i]); });
  const bool judged = std::ranges::any_of(groups, &absl::Status::ok, &Group::status);
  for (const Group& group : groups) {
    if (SaysJobIsWrong(group, judged)) return group.status;
    for (Placement* member : group.members) group.Decide(member);
  }
  ShareAmongFingerprints(placements);
  std::ranges::stable_sort(placements, std::less(), Rank);
  return placements;
}

}  // namespace launchgate
