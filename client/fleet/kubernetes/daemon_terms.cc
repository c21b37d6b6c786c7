// The terms on the daemon's labels.

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "client/fleet/kinds.h"
#include "client/fleet/kubernetes/node_rules.h"
#include "client/fleet/kubernetes/terms.h"
#include "client/fleet/label_keys.h"
#include "client/fleet/worst.h"
#include "lib/base/processor.h"
#include "lib/base/text.h"
#include "lib/device/labels.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

using Rows = std::vector<const JobSupport::Row*>;
// The CUDA releases of some drivers.
using Releases = std::set<int>;

Releases TakenReleases(const NodeChoice& choice, const JobSupport::Row& row) {
  Releases releases;
  for (const auto& [cuda, decision] : row.decisions) {
    if (cuda >= kOldestLabelledCuda && IsAccepted(decision, choice.allow_unknown)) {
      releases.insert(cuda);
    }
  }
  return releases;
}

// Of the releases, those whose drivers run the row's GPU at all.
Releases ThatRun(const JobSupport::Row& row, Releases releases) {
  std::erase_if(releases, [&](int cuda) { return !row.decisions.contains(cuda); });
  return releases;
}

// The label is no whole number, so Gt cannot compare it. Naming the releases that do not work lets
// in those that are still to come.
void RequireDriver(const Releases& releases, NodeTerm* term) {
  const bool takes_newest = releases.contains(kDriverBranches.back().cuda);
  LabelValues named;
  for (const DriverBranch& row : kDriverBranches) {
    if (row.cuda >= kOldestLabelledCuda && releases.contains(row.cuda) != takes_newest) {
      named.insert(VersionText(row.cuda));
    }
  }
  if (!named.empty()) term->push_back((takes_newest ? NotIn : In)(label::kDriverCuda, named));
}

// One term for each set of drivers that some of the GPUs need. `rows` start with the oldest GPU.
void AddTermsOfRows(const NodeChoice& choice, const Rows& rows, std::vector<NodeTerm>* terms) {
  std::vector<Releases> needs;
  for (const JobSupport::Row* row : rows) {
    const Releases own = TakenReleases(choice, *row);
    const auto suits = [&](const Releases& need) { return ThatRun(*row, need) == own; };
    if (own.empty() || std::ranges::any_of(needs, suits)) continue;
    // Drivers that have dropped an old GPU are never on its nodes, and newer GPUs need them.
    Releases& need = needs.emplace_back(own);
    const int last = row->decisions.rbegin()->first;
    for (const DriverBranch& branch : kDriverBranches) {
      if (own.contains(last) && branch.cuda > last) need.insert(branch.cuda);
    }
  }
  for (const Releases& need : needs) {
    std::vector<std::string> capabilities;
    LabelValues products;
    for (const JobSupport::Row* row : rows) {
      const Releases possible = ThatRun(*row, need);
      if (possible.empty() || !std::ranges::includes(TakenReleases(choice, *row), possible))
        continue;
      const std::string capability = absl::StrCat(row->compute_capability);
      if (std::ranges::count(capabilities, capability) == 0) capabilities.push_back(capability);
      if (!row->model.empty()) products.insert(ProductLabel(row->model));
    }
    NodeTerm& term = terms->emplace_back(NodeTerm{{label::kMinCapability, "In", capabilities},
                                                  {label::kMaxCapability, "In", capabilities}});
    if (!products.empty()) term.push_back(In(label::kProduct, products));
    RequireDriver(need, &term);
  }
}

// A model gets a term only where it takes more drivers than any GPU of its capability does, as with
// cuda-compat, which works only on some brands.
std::vector<NodeTerm> TermsOfProcessor(const NodeChoice& choice, Rows rows) {
  std::ranges::stable_sort(rows, std::less(), &JobSupport::Row::compute_capability);
  Rows architectures;
  Rows models;
  for (const JobSupport::Row* row : rows) {
    if (row->model.empty()) {
      architectures.push_back(row);
    } else if (!std::ranges::includes(TakenReleases(choice, *architectures.back()),
                                      TakenReleases(choice, *row))) {
      models.push_back(row);
    }
  }
  std::vector<NodeTerm> terms;
  AddTermsOfRows(choice, architectures, &terms);
  AddTermsOfRows(choice, models, &terms);
  return terms;
}

// A term before its last requirements, and the processors that it holds for.
struct PartialTerm {
  NodeTerm requirements;
  LabelValues processors;
};

// They rest on the job alone, and on no node's answer.
std::vector<PartialTerm> CapabilityTerms(const NodeChoice& choice) {
  const std::vector<JobSupport::Row> rows = SupportRows(choice);
  std::map<std::string, Rows> by_processor;
  for (const JobSupport::Row& row : rows)
    by_processor[OciArchitecture(row.processor)].push_back(&row);
  std::vector<PartialTerm> terms;
  for (const auto& [processor, own_rows] : by_processor) {
    for (const NodeTerm& term : TermsOfProcessor(choice, own_rows)) {
      auto same = std::ranges::find(terms, term, &PartialTerm::requirements);
      if (same == terms.end()) same = terms.insert(same, {term});
      same->processors.insert(processor);
    }
  }
  return terms;
}

// Whether the node has the labels for one of the terms.
bool MatchesSomeTerm(std::span<const PartialTerm> terms, const Placement& placement) {
  if (terms.empty() || placement.node.devices().empty()) return false;
  const FleetNode node{placement.node.node_name(), LabelsFromDaemon(placement.node), true};
  return std::ranges::any_of(terms, [&](const PartialTerm& term) {
    return term.processors.contains(node.labels.at(label::kArch)) &&
           MeetsTerm(node, term.requirements) == Match::kYes;
  });
}

// What the nodes answered outranks what their labels suggest.
void AddWhatNodesSaid(std::span<const Placement> placements, const NodeChoice& choice,
                      std::vector<PartialTerm>* terms) {
  LabelValues taken;
  LabelValues refused;
  PartialTerm by_fingerprint;
  LabelValues beyond_labels;
  std::map<std::string, std::string> processor_by_name;
  for (const Placement& placement : placements) {
    if (placement.node.devices().empty()) continue;
    const std::string& fingerprint = placement.node.fingerprint();
    const std::string processor = OciArchitecture(placement.node.devices(0).processor());
    const bool matches = MatchesSomeTerm(*terms, placement);
    if (fingerprint.empty()) {
      if (choice.Takes(placement) && !matches)
        processor_by_name[placement.node.node_name()] = processor;
    } else if (choice.Takes(placement)) {
      taken.insert(fingerprint);
      if (matches) continue;
      beyond_labels.insert(fingerprint);
      by_fingerprint.processors.insert(processor);
    } else if (matches && placement.kind_decision != v1::DECISION_UNSPECIFIED &&
               !IsAccepted(placement.kind_decision, choice.allow_unknown)) {
      refused.insert(fingerprint);
    }
  }
  std::erase_if(refused, [&](const std::string& each) { return taken.contains(each); });
  for (PartialTerm& term : *terms) {
    if (!refused.empty()) term.requirements.push_back(NotIn(label::kFingerprint, refused));
  }
  processor_by_name.erase("");
  for (const auto& [name, processor] : processor_by_name) {
    terms->push_back({{{"metadata.name", "In", {name}, true}}, {processor}});
  }
  by_fingerprint.requirements = {In(label::kFingerprint, beyond_labels)};
  if (!beyond_labels.empty() || terms->empty()) terms->push_back(by_fingerprint);
}

}  // namespace

std::vector<const Placement*> LeftOutOneByOne(std::span<const Placement> placements,
                                              const NodeChoice& choice) {
  // No requirement on the fingerprint keeps out a node that has none.
  LabelValues selected = {""};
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

std::vector<NodeTerm> DaemonTerms(std::span<const Placement> placements, const NodeChoice& choice) {
  std::vector<PartialTerm> partial = CapabilityTerms(choice);
  AddWhatNodesSaid(placements, choice, &partial);
  for (PartialTerm& term : partial) term.requirements.push_back(In(label::kReady, {"true"}));
  LabelValues left_out;
  for (const Placement* node : LeftOutOneByOne(placements, choice)) {
    // Terms by capability are made to last, so they name no node that its labels keep out.
    if (choice.architectures.empty() || MatchesSomeTerm(partial, *node)) {
      left_out.insert(node->node.node_name());
    }
  }
  left_out.erase("");
  std::vector<NodeTerm> terms;
  for (PartialTerm& each : partial) {
    NodeTerm& term = terms.emplace_back(std::move(each.requirements));
    if (!choice.processors.empty()) term.push_back(In(label::kArch, each.processors));
    // The API server allows a field's requirement only one value.
    for (const std::string& name : left_out)
      term.push_back({"metadata.name", "NotIn", {name}, true});
  }
  return terms;
}

}  // namespace launchgate
