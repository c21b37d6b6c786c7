#include "client/fleet/node_terms.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/check/coverage.h"
#include "lib/check/platforms.h"
#include "lib/policy/assess/driver_versions.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

using Values = std::set<std::string>;

constexpr const char* kFingerprint = "launchgate.io/fingerprint";
// No daemon runs on an older driver, so no label has an older version.
constexpr int kOldestLabelledCuda = 110;

Requirement In(std::string key, const Values& values) {
  return {std::move(key), false, {values.begin(), values.end()}};
}

Requirement NotIn(std::string key, const Values& values) {
  return {std::move(key), true, {values.begin(), values.end()}};
}

bool Accepts(const NodeChoice& choice, v1::Decision decision) {
  return decision == v1::DECISION_ADMIT ||
         (choice.allow_unknown && decision == v1::DECISION_UNKNOWN);
}

// The nodes with one of some capabilities, and a driver from one CUDA release on.
struct CapabilityTerm {
  bool Matches(const Placement& placement) const {
    return std::ranges::all_of(placement.node.devices(), [&](const v1::Device& device) {
      const int driver = ParseVersion(device.caps().driver_cuda_version());
      return capabilities.contains(CapabilityOf(device.caps())) && (driver == 0 || driver >= cuda);
    });
  }

  NodeTerm Requirements() const {
    std::vector<std::string> numbers;
    numbers.reserve(capabilities.size());
    for (const int capability : capabilities) numbers.push_back(absl::StrCat(capability));
    NodeTerm term = {{"launchgate.io/min-compute-capability", false, numbers},
                     {"launchgate.io/max-compute-capability", false, numbers}};
    // The label is no whole number, so Gt cannot compare it. Naming the releases that are too old
    // lets in those that are still to come.
    Values older;
    for (const DriverBranch& row : kDriverBranches) {
      if (row.cuda >= kOldestLabelledCuda && row.cuda < cuda) older.insert(VersionText(row.cuda));
    }
    if (!older.empty()) term.push_back(NotIn("launchgate.io/driver-cuda-version", older));
    return term;
  }

  int cuda = 0;
  std::set<int> capabilities;
};

// One for each driver that some architecture needs.
std::vector<CapabilityTerm> CapabilityTerms(const NodeChoice& choice) {
  std::map<int, std::set<int>> by_driver;
  for (const v1::ArchitectureSupport& row : choice.architectures) {
    if (!Accepts(choice, row.decision())) continue;
    by_driver[ParseVersion(row.oldest_driver().cuda_version())].insert(row.compute_capability());
  }
  std::vector<CapabilityTerm> terms;
  std::set<int> so_far;
  for (const auto& [cuda, capabilities] : by_driver) {
    so_far.insert(capabilities.begin(), capabilities.end());
    terms.push_back({cuda, so_far});
  }
  return terms;
}

// A term on capabilities does not tell hosts apart, so an image's worst platform counts.
absl::StatusOr<std::vector<v1::ArchitectureSupport>> SupportOnEveryPlatform(
    const v1::Workload& workload, v1::CheckOptions options) {
  std::vector<std::string> processors = ProcessorsToChooseFrom(workload);
  if (processors.empty() || !options.processor().empty()) processors = {options.processor()};
  const auto rank = [](const v1::ArchitectureSupport& row) {
    return std::pair(Severity(row.decision()), ParseVersion(row.oldest_driver().cuda_version()));
  };
  std::vector<v1::ArchitectureSupport> worst;
  for (const std::string& processor : processors) {
    options.set_processor(processor);
    ABSL_ASSIGN_OR_RETURN(const Coverage coverage, FindCoverage(workload, options));
    if (worst.empty()) worst = coverage.architectures;
    for (size_t i = 0; i < worst.size(); ++i) {
      if (rank(coverage.architectures[i]) > rank(worst[i])) worst[i] = coverage.architectures[i];
    }
  }
  return worst;
}

// What holds whatever the kind of node: its processor, and its state now.
NodeTerm CommonRequirements(std::span<const Placement> placements, const NodeChoice& choice) {
  NodeTerm common = {In("launchgate.io/ready", {"true"})};
  Values chosen_processors;
  Values all_processors;
  for (const Placement& placement : placements) {
    if (placement.node.devices().empty()) continue;
    const std::string processor = OciArchitecture(placement.node.devices(0).processor());
    all_processors.insert(processor);
    if (choice.Takes(placement) || placement.fingerprint_fits) chosen_processors.insert(processor);
  }
  if (!choice.architectures.empty() && chosen_processors != all_processors) {
    common.push_back(In("kubernetes.io/arch", chosen_processors));
  }
  Values busy;
  for (const Placement* node : LeftOutOneByOne(placements, choice))
    busy.insert(node->node.node_name());
  busy.erase("");
  // The API server allows a field's requirement only one value.
  for (const std::string& name : busy) common.push_back({"metadata.name", true, {name}, true});
  return common;
}

}  // namespace

bool NodeChoice::Takes(const Placement& placement) const {
  return Accepts(*this, placement.decision) && !placement.node.devices().empty() &&
         placement.kind_decision != v1::DECISION_REJECT;
}

absl::StatusOr<NodeChoice> ChoiceFor(const Workload& workload, bool allow_unknown) {
  NodeChoice choice{.allow_unknown = allow_unknown};
  const v1::Launch& launch = workload.check.launch();
  if (!workload.holds_only_facts() || !workload.description.launches().empty() ||
      IsDemand(launch)) {
    return choice;
  }
  std::optional<v1::Workload> kept;
  if (!workload.check.ignore_kernels().empty()) {
    ABSL_ASSIGN_OR_RETURN(kept, WithoutIgnoredKernels(workload.description, workload.check));
  }
  ABSL_ASSIGN_OR_RETURN(
      choice.architectures,
      SupportOnEveryPlatform(kept.has_value() ? *kept : workload.description, workload.check));
  // The job's own libcuda has then been judged, and the node's does not count. For a container
  // image, the version is the node's.
  if (!launch.driver_cuda_version().empty() && workload.description.container_images().empty()) {
    for (v1::ArchitectureSupport& row : choice.architectures) row.clear_oldest_driver();
  }
  return choice;
}

std::vector<const Placement*> LeftOutOneByOne(std::span<const Placement> placements,
                                              const NodeChoice& choice) {
  // No requirement on the fingerprint keeps out a node that has none.
  Values selected = {""};
  for (const Placement& placement : placements) {
    if (choice.Takes(placement)) selected.insert(placement.node.fingerprint());
  }
  std::vector<const Placement*> left_out;
  for (const Placement& placement : placements) {
    if (!choice.Takes(placement) &&
        (placement.RefusesForNow() || selected.contains(placement.node.fingerprint()))) {
      left_out.push_back(&placement);
    }
  }
  return left_out;
}

std::vector<NodeTerm> NodeTerms(std::span<const Placement> placements, const NodeChoice& choice) {
  const std::vector<CapabilityTerm> by_capability = CapabilityTerms(choice);
  // What the nodes answered outranks what their labels suggest.
  Values taken;
  Values beyond_labels;
  Values refused;
  Values without_fingerprint;
  for (const Placement& placement : placements) {
    const std::string& fingerprint = placement.node.fingerprint();
    const bool matches = std::ranges::any_of(
        by_capability, [&](const CapabilityTerm& term) { return term.Matches(placement); });
    if (fingerprint.empty()) {
      if (choice.Takes(placement) && !matches)
        without_fingerprint.insert(placement.node.node_name());
    } else if (choice.Takes(placement)) {
      taken.insert(fingerprint);
      if (!matches) beyond_labels.insert(fingerprint);
    } else if (matches && placement.kind_decision != v1::DECISION_UNSPECIFIED &&
               !Accepts(choice, placement.kind_decision)) {
      refused.insert(fingerprint);
    }
  }
  const NodeTerm common = CommonRequirements(placements, choice);
  std::erase_if(refused,
                [&](const std::string& fingerprint) { return taken.contains(fingerprint); });
  std::vector<NodeTerm> terms;
  for (const CapabilityTerm& term : by_capability) {
    terms.push_back(term.Requirements());
    if (!refused.empty()) terms.back().push_back(NotIn(kFingerprint, refused));
  }
  without_fingerprint.erase("");
  for (const std::string& name : without_fingerprint) {
    terms.push_back({{"metadata.name", false, {name}, true}});
  }
  if (!beyond_labels.empty() || terms.empty()) terms.push_back({In(kFingerprint, beyond_labels)});
  for (NodeTerm& term : terms) term.insert(term.end(), common.begin(), common.end());
  return terms;
}

}  // namespace launchgate
