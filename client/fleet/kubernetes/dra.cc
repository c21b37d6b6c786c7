// CEL selectors for NVIDIA's DRA driver.

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/fleet/kubernetes/terms.h"
#include "launchgate/kubernetes.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/device/labels.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

using absl::StrCat;

std::string CelString(std::string_view text) {
  return StrCat("'", absl::Utf8SafeCEscape(Printable(text)), "'");
}

constexpr std::string_view kAttribute = "device.attributes['gpu.nvidia.com'].";

// Kubernetes' limit on an expression.
constexpr size_t kMostCelBytes = 10 << 10;

// A profile that is no model of GPU has no name that DRA would know.
bool GoesByCapability(const v1::Device& device) { return device.caps().sm_count() == 0; }

int CudaOfDevice(const v1::Device& device) {
  return ParseVersion(device.caps().driver_cuda_version());
}

// CUDA calls an instance "NVIDIA H100 80GB HBM3 MIG 1g.10gb"; DRA gives the two parts apart.
std::pair<std::string_view, std::string_view> ProductAndProfile(const v1::Device& device) {
  return absl::StrSplit(device.caps().name(), absl::MaxSplits(" MIG ", 1));
}

// A name from a Node's label has lost its dashes.
bool MayBeSameModel(const v1::Device& one, const v1::Device& other) {
  return ProductLabel(one.caps().name()) == ProductLabel(other.caps().name()) ||
         IsAnyGpu(other.caps());
}

std::string CelForModel(const v1::Device& device) {
  if (GoesByCapability(device)) {
    return StrCat(kAttribute, "cudaComputeCapability.compareTo(semver('",
                  VersionText(CapabilityOf(device.caps())), ".0')) == 0");
  }
  const auto [product, profile] = ProductAndProfile(device);
  return StrCat(
      kAttribute, "type == ", profile.empty() ? "'gpu'" : "'mig'", " && ", kAttribute,
      "productName == ", CelString(product),
      profile.empty() ? "" : StrCat(" && ", kAttribute, "profile == ", CelString(profile)));
}

// `let_in` gets the names of the refusing nodes that the clause does not keep out.
std::string CelForKind(const v1::Device& device, std::span<const Placement* const> refusing,
                       std::set<std::string>* let_in) {
  std::set<std::string> conditions;
  for (const Placement* placement : refusing) {
    for (const v1::Device& other : placement->node.devices()) {
      const bool is_same = MayBeSameModel(device, other);
      if (CapabilityOf(other.caps()) != CapabilityOf(device.caps()) ||
          !(is_same || GoesByCapability(device))) {
        continue;
      }
      if (CudaOfDevice(other) != 0 && CudaOfDevice(other) < CudaOfDevice(device)) {
        conditions.insert(StrCat(" && ", kAttribute, "cudaDriverVersion.compareTo(semver('",
                                 VersionText(CudaOfDevice(device)), ".0')) >= 0"));
      } else if (!is_same && !GoesByCapability(other)) {
        conditions.insert(StrCat(" && ", kAttribute,
                                 "productName != ", CelString(ProductAndProfile(other).first)));
      } else if (placement->kind_decision != v1::DECISION_UNSPECIFIED) {
        let_in->insert(NodeName(*placement));
      }
    }
  }
  return StrCat("(", CelForModel(device), absl::StrJoin(conditions, ""), ")");
}

// The best first.
std::vector<std::string> CelForTakenKinds(std::span<const Placement> placements,
                                          const NodeChoice& choice, std::set<std::string>* let_in) {
  // One node stands for all with its fingerprint and processor.
  std::vector<const Placement*> taken;
  std::vector<const Placement*> refusing;
  std::set<std::tuple<std::string, std::string, bool>> seen;
  for (const Placement& placement : placements) {
    const bool takes = choice.Takes(placement);
    const std::string& fingerprint = placement.node.fingerprint();
    if (placement.node.devices().empty() || (!takes && placement.fingerprint_fits)) continue;
    if (fingerprint.empty() ||
        seen.emplace(fingerprint, placement.node.devices(0).processor(), takes).second) {
      (takes ? taken : refusing).push_back(&placement);
    }
  }
  std::vector<std::string> kinds;
  for (const Placement* placement : taken) {
    for (const v1::Device& device : placement->node.devices()) {
      const std::string cel = CelForKind(device, refusing, let_in);
      if (std::ranges::count(kinds, cel) == 0) kinds.push_back(cel);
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
  std::set<std::string> let_in;
  std::vector<std::string> kinds = CelForTakenKinds(placements, choice, &let_in);
  if (warnings != nullptr && !let_in.empty()) {
    warnings->push_back(StrCat("no attribute of a GPU keeps the job off ",
                               FirstOf({&*let_in.begin(), 1}, let_in.size()),
                               "; give the pod an affinity too"));
  }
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
