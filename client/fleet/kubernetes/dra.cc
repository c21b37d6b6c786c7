// CEL selectors for NVIDIA's DRA driver.

#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/fleet/kubernetes/terms.h"
#include "launchgate/kubernetes.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string CelString(std::string_view text) {
  return StrCat("'", absl::Utf8SafeCEscape(Printable(text)), "'");
}

constexpr std::string_view kAttribute = "device.attributes['gpu.nvidia.com'].";

// Kubernetes' limit on an expression.
constexpr size_t kMostCelBytes = 10 << 10;

// A profile that is no model of GPU has no name that DRA would know.
bool GoesByCapability(const v1::Device& device) { return device.caps().sm_count() == 0; }

std::string CelForKind(const v1::Device& device, bool with_driver) {
  // CUDA calls an instance "NVIDIA H100 80GB HBM3 MIG 1g.10gb"; DRA gives the two parts apart.
  const std::pair<std::string_view, std::string_view> name =
      absl::StrSplit(device.caps().name(), absl::MaxSplits(" MIG ", 1));
  std::string cel = StrCat("(", kAttribute);
  if (GoesByCapability(device)) {
    StrAppend(&cel, "cudaComputeCapability.compareTo(semver('",
              VersionText(CapabilityOf(device.caps())), ".0')) == 0");
  } else if (name.second.empty()) {
    StrAppend(&cel, "type == 'gpu' && ", kAttribute, "productName == ", CelString(name.first));
  } else {
    StrAppend(&cel, "type == 'mig' && ", kAttribute, "productName == ", CelString(name.first),
              " && ", kAttribute, "profile == ", CelString(name.second));
  }
  if (const int version = ParseVersion(device.caps().driver_cuda_version());
      with_driver && version != 0) {
    StrAppend(&cel, " && ", kAttribute, "cudaDriverVersion.compareTo(semver('",
              VersionText(version), ".0')) >= 0");
  }
  return cel + ")";
}

// The best first.
std::vector<std::string> CelForTakenKinds(std::span<const Placement> placements,
                                          const NodeChoice& choice) {
  // Where a product is also on nodes that do not fit, its driver may be what tells them apart.
  std::set<std::string> refused_names;
  std::set<int> refused_capabilities;
  for (const Placement& placement : placements) {
    if (placement.fingerprint_fits || choice.Takes(placement)) continue;
    for (const v1::Device& device : placement.node.devices()) {
      refused_names.insert(device.caps().name());
      refused_capabilities.insert(CapabilityOf(device.caps()));
    }
  }
  std::vector<std::string> kinds;
  std::set<std::string> seen;
  for (const Placement& placement : placements) {
    if (!choice.Takes(placement)) continue;
    for (const v1::Device& device : placement.node.devices()) {
      const std::string cel =
          CelForKind(device, GoesByCapability(device)
                                 ? refused_capabilities.contains(CapabilityOf(device.caps()))
                                 : refused_names.contains(device.caps().name()));
      if (seen.insert(cel).second) kinds.push_back(cel);
    }
  }
  return kinds;
}

// Joins the first of the items that fit in `room`, in sorted order, and leaves the rest in `items`.
std::string JoinWithin(size_t room, std::string_view separator, std::vector<std::string>* items) {
  std::set<std::string> kept;
  auto next = items->begin();
  for (size_t size = 0; next != items->end() && (size += next->size()) <= room; ++next) {
    kept.insert(*next);
    size += separator.size();
  }
  items->erase(items->begin(), next);
  return absl::StrJoin(kept, separator);
}

}  // namespace

std::string DraSelector(std::span<const Placement> placements, const NodeChoice& choice,
                        std::vector<std::string>* warnings) {
  std::vector<std::string> kinds = CelForTakenKinds(placements, choice);
  std::vector<std::string> uuids;
  for (const Placement* placement : LeftOutOneByOne(placements, choice)) {
    for (const v1::Device& device : placement->node.devices()) {
      if (device.source() == v1::SOURCE_LIVE) uuids.push_back(CelString(device.caps().uuid()));
    }
  }
  // A dynamic MIG device has no UUID, and reading an absent attribute fails the whole claim.
  const auto without = [](const std::string& any_kind, const std::string& excluded) {
    return StrCat("(", any_kind, ") && !(has(", kAttribute, "uuid) && ", kAttribute, "uuid in [",
                  excluded, "])\n");
  };
  const size_t room = kMostCelBytes - without("", "").size();
  const std::string any_kind = JoinWithin(room, " || ", &kinds);
  const std::string excluded = JoinWithin(room - any_kind.size(), ", ", &uuids);
  constexpr std::string_view kCause = "to stay within Kubernetes' 10 KiB, the selector ";
  if (warnings != nullptr && !kinds.empty()) {
    warnings->push_back(StrCat(kCause, "leaves out ", Counted(kinds.size(), "kind"), " of GPU"));
  }
  if (warnings != nullptr && !uuids.empty()) {
    warnings->push_back(StrCat(kCause, "lets in ", Counted(uuids.size(), "GPU"),
                               " of nodes that do not take the job now"));
  }
  return excluded.empty() ? any_kind + "\n" : without(any_kind, excluded);
}

}  // namespace launchgate
