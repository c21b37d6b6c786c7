#include "client/fleet/group.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "client/fleet/worst.h"
#include "lib/base/text.h"
#include "lib/device/caps.h"
#include "lib/policy/assess/memory.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {
namespace {

using absl::StrCat;

std::string GpuName(const v1::Device& device) {
  return StrCat("GPU ", device.caps().ordinal(), " (", device.caps().name(), ")");
}

Group::GpuKind KindOf(const v1::Device& device) {
  return {device.caps().name(), device.caps().sm_count()};
}

// A node with no fingerprint is like no other.
std::pair<std::string, std::string> NodeKindOf(const Placement& placement) {
  const v1::ListDevicesResponse& node = placement.node;
  return {node.fingerprint().empty() ? StrCat("#", placement.kind) : node.fingerprint(),
          node.devices(0).processor()};
}

// All that a node's answer for an idle GPU depends on. Only one with a context can confirm.
auto GroupKeyOf(const Placement& placement) {
  const auto& devices = placement.node.devices();
  const bool lacks_context =
      std::ranges::count(devices, v1::DEVICE_STATE_CONTEXT_FAILED, &v1::Device::state) != 0;
  return std::tuple(NodeKindOf(placement), placement.node.settings_digest(), placement.is_pool,
                    devices[0].source(), lacks_context);
}

// With no fault, only MIG instances that the daemon cannot open leave a node with no fingerprint.
bool HasUnseenKinds(const v1::ListDevicesResponse& node) {
  return node.fingerprint().empty() && node.devices(0).caps().mig() &&
         node.devices(0).source() == v1::SOURCE_LIVE &&
         std::ranges::none_of(node.devices(), &v1::Device::caps_incomplete);
}

void RaiseMemory(const Fit& from, Fit* to) {
  to->required_bytes = std::max(to->required_bytes, from.required_bytes);
  to->least_required_bytes = std::max(to->least_required_bytes.value_or(0),
                                      from.least_required_bytes.value_or(from.required_bytes));
}

void ApplyFreeMemory(const Fit& fit, const v1::Device& device, Placement* placement) {
  const std::optional<uint64_t> free_bytes = ConditionsOf(device).free_bytes;
  const v1::Decision fits = FitsInFreeMemory(fit.required_bytes, free_bytes);
  if (fits == v1::DECISION_ADMIT) return;
  if (fits == v1::DECISION_UNKNOWN) {
    return Worsen(fits, StrCat("the free memory of ", GpuName(device), " cannot be read"),
                  placement);
  }
  const uint64_t least = fit.least_required_bytes.value_or(fit.required_bytes);
  const bool surely = FitsInFreeMemory(least, free_bytes) == v1::DECISION_REJECT;
  Worsen(
      surely ? v1::DECISION_REJECT : v1::DECISION_UNKNOWN,
      StrCat(surely ? "the job needs " : "the job may need ",
             HumanBytes(surely ? least : fit.required_bytes), " for globals and local memory, and ",
             GpuName(device), " has ", HumanBytes(device.free_memory_bytes()), " free now"),
      placement);
}

}  // namespace

void Group::SetFits(const v1::ListDevicesResponse& node, std::span<const Fit> fits) {
  const auto& devices = node.devices();
  const bool mixed = std::ranges::any_of(
      devices, [&](const v1::Device& device) { return KindOf(device) != KindOf(devices[0]); });
  for (int i = 0; i < devices.size(); ++i) {
    const Fit& own = fits[i];
    WorsenBy(own, mixed ? StrCat(devices[i].caps().name(), ": ") : "", &fit);
    Lower(own.occupancy, &fit.occupancy);
    RaiseMemory(own, &fit);
    RaiseMemory(own, &fit_by_kind[KindOf(devices[i])]);
  }
  if (HasUnseenKinds(node)) {
    Worsen(v1::DECISION_UNKNOWN,
           "the node has other kinds of MIG instance or GPU, which its daemon cannot open before "
           "driver 570",
           &fit);
  }
}

void Group::Decide(Placement* member) const {
  const auto& devices = member->node.devices();
  member->decision = v1::DECISION_ADMIT;
  for (const v1::Device& device : devices) {
    if (device.source() == v1::SOURCE_LIVE && IsUsable(device)) {
      Lower(ConditionsOf(device).free_bytes, &member->free_memory_bytes);
    }
  }
  // Such a node is unknown when it is asked alone, and so it is among others.
  if (const auto down = std::ranges::find_if_not(devices, IsUsable); down != devices.end()) {
    const std::string_view state =
        down->state() == v1::DEVICE_STATE_DRAINED ? " is drained" : " is unhealthy";
    return Worsen(v1::DECISION_UNKNOWN,
                  StrCat(GpuName(*down), state, down->state_reason().empty() ? "" : ": ",
                         down->state_reason()),
                  member);
  }
  if (!status.ok()) return Worsen(v1::DECISION_UNKNOWN, status.message(), member);
  WorsenBy(fit, "", member);
  member->kind_decision = fit.decision;
  member->fingerprint_fits = fit.decision == v1::DECISION_ADMIT;
  if (member->fingerprint_fits) member->occupancy = fit.occupancy;
  for (const v1::Device& device : devices) {
    if (device.source() != v1::SOURCE_LIVE) continue;
    const auto known = fit_by_kind.find(KindOf(device));
    ApplyFreeMemory(known != fit_by_kind.end() ? known->second : fit, device, member);
  }
}

std::vector<Group> MakeGroups(std::span<Placement> placements) {
  std::vector<Group> groups;
  std::map<decltype(GroupKeyOf({})), size_t> group_of;
  for (Placement& placement : placements) {
    if (placement.node.devices().empty()) continue;
    const auto [entry, is_new] = group_of.try_emplace(GroupKeyOf(placement), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].members.push_back(&placement);
  }
  return groups;
}

void ShareAmongFingerprints(std::span<Placement> placements) {
  std::map<std::pair<std::string, std::string>, v1::Decision> best;
  for (const Placement& placement : placements) {
    if (placement.kind_decision == v1::DECISION_UNSPECIFIED) continue;
    v1::Decision& kept = best.try_emplace(NodeKindOf(placement), v1::DECISION_REJECT).first->second;
    if (Severity(placement.kind_decision) < Severity(kept)) kept = placement.kind_decision;
  }
  for (Placement& placement : placements) {
    if (placement.node.devices().empty()) continue;
    const auto found = best.find(NodeKindOf(placement));
    if (found == best.end()) continue;
    placement.fingerprint_fits = found->second == v1::DECISION_ADMIT;
    if (placement.kind_decision == v1::DECISION_UNSPECIFIED)
      placement.kind_decision = found->second;
  }
}

}  // namespace launchgate
