// CEL selectors for NVIDIA's DRA driver.

#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/fleet/node_terms.h"
#include "launchgate/kubernetes.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string CelString(std::string_view text) {
  return StrCat("'", absl::Utf8SafeCEscape(Printable(text)), "'");
}

constexpr std::string_view kAttribute = "device.attributes['gpu.nvidia.com'].";

std::string CelForKind(const v1::Device& device, bool with_driver) {
  // CUDA calls an instance "NVIDIA H100 80GB HBM3 MIG 1g.10gb"; DRA gives the two parts apart.
  const std::pair<std::string_view, std::string_view> name =
      absl::StrSplit(device.caps().name(), absl::MaxSplits(" MIG ", 1));
  std::string cel = StrCat("(", kAttribute, "type == ", name.second.empty() ? "'gpu'" : "'mig'",
                           " && ", kAttribute, "productName == ", CelString(name.first));
  if (!name.second.empty())
    StrAppend(&cel, " && ", kAttribute, "profile == ", CelString(name.second));
  if (const int version = ParseVersion(device.caps().driver_cuda_version());
      with_driver && version != 0) {
    StrAppend(&cel, " && ", kAttribute, "cudaDriverVersion.compareTo(semver('",
              VersionText(version), ".0')) >= 0");
  }
  return cel + ")";
}

}  // namespace

std::string DraSelector(std::span<const Placement> placements, const NodeChoice& choice) {
  // Where a product is also on nodes that do not fit, its driver may be what tells them apart.
  std::set<std::string> also_refused;
  for (const Placement& placement : placements) {
    if (placement.fingerprint_fits || choice.Takes(placement)) continue;
    for (const v1::Device& device : placement.node.devices())
      also_refused.insert(device.caps().name());
  }
  std::set<std::string> kinds;
  for (const Placement& placement : placements) {
    for (const v1::Device& device : placement.node.devices()) {
      if (choice.Takes(placement)) {
        kinds.insert(CelForKind(device, also_refused.contains(device.caps().name())));
      }
    }
  }
  std::set<std::string> excluded;
  for (const Placement* placement : LeftOutOneByOne(placements, choice)) {
    for (const v1::Device& device : placement->node.devices()) {
      if (device.source() == v1::SOURCE_LIVE) excluded.insert(CelString(device.caps().uuid()));
    }
  }
  const std::string any_kind = absl::StrJoin(kinds, " || ");
  if (excluded.empty()) return any_kind + "\n";
  // A dynamic MIG device has no UUID, and reading an absent attribute fails the whole claim.
  return StrCat("(", any_kind, ") && !(has(", kAttribute, "uuid) && ", kAttribute, "uuid in [",
                absl::StrJoin(excluded, ", "), "])\n");
}

}  // namespace launchgate
