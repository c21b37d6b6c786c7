#include "launchgate/place.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/fleet/worst.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/device/caps.h"
#include "lib/policy/assess/memory.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {
namespace {

using absl::StrCat;

// Listing devices takes a daemon no work, so one that needs longer is of no use to a scheduler.
constexpr std::chrono::milliseconds kLongestListing = std::chrono::seconds(5);
constexpr size_t kAttemptsPerFingerprint = 3;
// Each may start compilers, for a pool, and holds a job's verdicts.
constexpr size_t kFingerprintsAtOnce = 16;

std::string GpuName(const v1::Device& device) {
  return StrCat("GPU ", device.caps().ordinal(), " (", device.caps().name(), ")");
}

// Nodes of one fingerprint have the same kinds of GPU, in any number and order.
using GpuKind = std::pair<std::string, int>;
GpuKind KindOf(const v1::Device& device) {
  return {device.caps().name(), device.caps().sm_count()};
}

// The nodes and pools of one fingerprint and processor, and the job's result on them.
struct Group {
  std::vector<Placement*> members;
  absl::Status status = absl::UnavailableError("no node of this kind has all of its GPUs usable");
  Fit fit;
  std::map<GpuKind, uint64_t> required_bytes;
};

class Placer {
 public:
  Placer(const Job& job, const PlaceOptions& options)
      : job_(job), options_(options), deadline_(Clock::now() + options.timeout) {}

  absl::Status ListPool(Placement* pool) const {
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(*pool, deadline_));
    ABSL_ASSIGN_OR_RETURN(pool->node, client.ListDevices());
    return absl::OkStatus();
  }

  // Half of the time is kept for the job itself. A node that does not answer is no error.
  absl::Status ListNode(Placement* node) const {
    const Clock::time_point until =
        std::min(deadline_ - options_.timeout / 2, Clock::now() + kLongestListing);
    ABSL_ASSIGN_OR_RETURN(const Client client, Open(*node, until));
    absl::StatusOr<v1::ListDevicesResponse> listed = client.ListDevices();
    if (!listed.ok()) {
      node->reason = listed.status().message();
    } else if (listed->devices().empty() || listed->fingerprint().empty()) {
      node->reason = "the daemon lists no GPU";
    } else {
      node->node = *std::move(listed);
    }
    return absl::OkStatus();
  }

  void RunJob(Group* group) const {
    std::vector<const Placement*> candidates;
    for (const Placement* member : group->members) {
      if (candidates.size() < kAttemptsPerFingerprint &&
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
      // Either the job is wrong, or it is past a limit that the next daemon may not have.
      if (absl::IsInvalidArgument(group->status)) continue;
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
    const auto& devices = target.node.devices();
    if (fits.size() != static_cast<size_t>(devices.size())) {
      return absl::AbortedError("its devices changed meanwhile");
    }
    const bool mixed = std::ranges::any_of(
        devices, [&](const v1::Device& device) { return KindOf(device) != KindOf(devices[0]); });
    for (int i = 0; i < devices.size(); ++i) {
      const Fit& fit = fits[i];
      Worsen(fit.decision, mixed ? StrCat(devices[i].caps().name(), ": ", fit.reason) : fit.reason,
             &group->fit);
      if (group->fit.warning.empty()) group->fit.warning = fit.warning;
      Lower(fit.occupancy, &group->fit.occupancy);
      group->fit.required_bytes = std::max(group->fit.required_bytes, fit.required_bytes);
      uint64_t& required = group->required_bytes[KindOf(devices[i])];
      required = std::max(required, fit.required_bytes);
    }
    return absl::OkStatus();
  }

  const Job& job_;
  const PlaceOptions& options_;
  const Clock::time_point deadline_;
};

// Starts from the fingerprint's result, then applies this node's own state and free memory.
void Decide(const Group& group, Placement* placement) {
  placement->decision = v1::DECISION_ADMIT;
  if (group.status.ok()) {
    Worsen(group.fit.decision, group.fit.reason, placement);
    placement->warning = group.fit.warning;
    placement->kind_decision = group.fit.decision;
    placement->fingerprint_fits = group.fit.decision == v1::DECISION_ADMIT;
    if (placement->fingerprint_fits) placement->occupancy = group.fit.occupancy;
  }
  for (const v1::Device& device : placement->node.devices()) {
    if (!IsUsable(device)) {
      const std::string_view state =
          device.state() == v1::DEVICE_STATE_DRAINED ? " is drained" : " is unhealthy";
      Worsen(v1::DECISION_UNKNOWN,
             StrCat(GpuName(device), state, device.state_reason().empty() ? "" : ": ",
                    device.state_reason()),
             placement);
      continue;
    }
    if (device.source() != v1::SOURCE_LIVE) continue;
    const auto known = group.required_bytes.find(KindOf(device));
    const uint64_t required =
        known != group.required_bytes.end() ? known->second : group.fit.required_bytes;
    const std::optional<uint64_t> free_bytes = ConditionsOf(device).free_bytes;
    Lower(free_bytes, &placement->free_memory_bytes);
    const v1::Decision fits = FitsInFreeMemory(required, free_bytes);
    if (fits == v1::DECISION_REJECT) {
      Worsen(v1::DECISION_REJECT,
             StrCat("the job needs ", HumanBytes(required), " for globals and local memory, and ",
                    GpuName(device), " has ", HumanBytes(device.free_memory_bytes()), " free now"),
             placement);
    } else if (fits == v1::DECISION_UNKNOWN) {
      Worsen(v1::DECISION_UNKNOWN,
             StrCat("the free memory of ", GpuName(device), " cannot be read"), placement);
    }
  }
  if (!group.status.ok()) Worsen(v1::DECISION_UNKNOWN, group.status.message(), placement);
}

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

  std::vector<Group> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> group_of;
  for (Placement& placement : placements) {
    if (placement.node.devices().empty()) continue;
    const auto [entry, is_new] = group_of.try_emplace(
        {placement.node.fingerprint(), placement.node.devices(0).processor()}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].members.push_back(&placement);
  }
  ParallelFor(groups.size(), std::min(options.parallelism, kFingerprintsAtOnce),
              [&](size_t i) { placer.RunJob(&groups[i]); });
  for (const Group& group : groups) {
    if (absl::IsInvalidArgument(group.status)) return group.status;
    for (Placement* member : group.members) Decide(group, member);
  }
  std::ranges::stable_sort(placements, std::less(), Rank);
  return placements;
}

}  // namespace launchgate
