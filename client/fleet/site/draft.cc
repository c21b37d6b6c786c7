// Drafts a site file from Slurm's nodes.

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/str_join.h"
#include "client/fleet/kinds.h"
#include "client/fleet/site/slurm_constraint.h"
#include "client/fleet/site/slurm_nodes.h"
#include "client/fleet/site/yaml.h"
#include "launchgate/site.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

using absl::StrAppend;
using absl::StrCat;
using FeatureSet = std::set<std::string>;

struct DraftKind {
  const SlurmGpuNode& first() const { return *nodes.front(); }

  std::vector<const SlurmGpuNode*> nodes;
  // Those that any of the nodes has.
  FeatureSet features;
  // As in SiteKind.
  std::set<FeatureSet> slurm;
  // Nodes that no feature selects, and whether some feature also selects another kind.
  std::vector<std::string> unselected;
  bool shares_features = false;
};

std::vector<DraftKind> GroupNodes(const std::vector<SlurmGpuNode>& nodes) {
  // A node that is down states no processor, and goes with the others of its GPUs.
  using Gpus = std::tuple<FeatureSet, FeatureSet, std::string>;
  const auto gpus_of = [](const SlurmGpuNode& node) {
    FeatureSet types = node.gpu_types;
    // With a GPU that is not known, only features can tell kinds apart.
    if (node.profiles.empty()) types.insert(node.features.begin(), node.features.end());
    return Gpus(node.profiles, types, node.driver);
  };
  std::map<Gpus, std::string> processors;
  for (const SlurmGpuNode& node : nodes) {
    if (!node.processor.empty()) processors.emplace(gpus_of(node), node.processor);
  }
  std::vector<DraftKind> kinds;
  std::map<std::pair<Gpus, std::string>, size_t> positions;
  for (const SlurmGpuNode& node : nodes) {
    const Gpus gpus = gpus_of(node);
    const auto [entry, is_new] = positions.try_emplace(
        {gpus, node.processor.empty() ? processors[gpus] : node.processor}, kinds.size());
    DraftKind& kind = is_new ? kinds.emplace_back() : kinds[entry->second];
    kind.nodes.push_back(&node);
    kind.features.insert(node.features.begin(), node.features.end());
  }
  return kinds;
}

// For each node that is not yet selected, adds the best feature or pair of features.
void ChooseFeatures(const std::vector<DraftKind>& all, DraftKind* kind) {
  const auto cost = [&](const FeatureSet& features) {
    const auto has_them = [&](const FeatureSet& of) { return std::ranges::includes(of, features); };
    const auto others = std::ranges::count_if(
        all, [&](const DraftKind& other) { return &other != kind && has_them(other.features); });
    const auto own = std::ranges::count_if(kind->nodes, has_them, &SlurmGpuNode::features);
    return std::tuple(others, -own, std::ranges::none_of(features, IsAboutGpu), features.size());
  };
  for (const SlurmGpuNode* node : kind->nodes) {
    const auto selects = [&](const FeatureSet& f) {
      return std::ranges::includes(node->features, f);
    };
    if (std::ranges::any_of(kind->slurm, selects)) continue;
    std::vector<FeatureSet> choices;
    for (const std::string& one : node->features) {
      for (auto other = node->features.find(one); other != node->features.end(); ++other) {
        choices.push_back({one, *other});
      }
    }
    if (choices.empty()) {
      kind->unselected.push_back(node->name);
      continue;
    }
    const FeatureSet best = std::ranges::min(choices, std::less(), cost);
    kind->shares_features |= std::get<0>(cost(best)) != 0;
    kind->slurm.insert(best);
  }
}

std::string Quoted(const std::string& text) {
  std::string yaml = WriteYaml(QuotedString(text));
  yaml.pop_back();
  return yaml;
}

std::string QuotedList(const FeatureSet& texts) {
  return StrCat(
      "[",
      absl::StrJoin(texts, ", ",
                    [](std::string* list, const std::string& text) { *list += Quoted(text); }),
      "]");
}

std::string NodeNames(std::span<const std::string> names) {
  constexpr size_t kMostNames = 3;
  return FirstOf(names.first(std::min(names.size(), kMostNames)), names.size());
}

class DraftWriter {
 public:
  DraftWriter(std::string_view driver, FeatureSet selecting)
      : driver_(driver), selecting_(std::move(selecting)) {
    draft_.yaml = "launchgate_site_version: 1\nkinds:\n";
  }

  void Add(const DraftKind& kind) {
    std::vector<std::string> names;
    std::string processor;
    for (const SlurmGpuNode* node : kind.nodes) {
      names.push_back(node->name);
      if (processor.empty()) processor = node->processor;
    }
    const SlurmGpuNode& first = kind.first();
    name_ = absl::StrJoin(first.gpu_types.empty() ? first.profiles : first.gpu_types, "+");
    if (name_.empty()) name_ = first.name;
    if (!first.driver.empty()) StrAppend(&name_, "-r", first.driver);
    if (const int count = ++uses_of_name_[name_]; count > 1) StrAppend(&name_, "-", count);
    StrAppend(&draft_.yaml, "  # ", Printable(NodeNames(names)), "\n  - name: ", Quoted(name_),
              "\n");
    if (first.profiles.empty()) Flag("the GPU is not known; give a profile, or sm_XY");
    Set("profile",
        first.profiles.size() > 1 ? QuotedList(first.profiles) : absl::StrJoin(first.profiles, ""));
    const std::string driver = first.driver.empty() ? driver_ : first.driver;
    if (driver.empty())
      Flag("Slurm does not know the driver; give the version that nvidia-smi shows");
    Set("driver", driver.empty() ? "" : Quoted(driver));
    const bool is_implied = std::ranges::all_of(first.profiles, [&](const std::string& profile) {
      return OciArchitecture(BuiltInProfile(profile)->processor()) == OciArchitecture(processor);
    });
    if (!processor.empty() && (!is_implied || processor != kUsualProcessor)) {
      Set("processor", Quoted(processor));
    }
    AddFeatures(kind);
  }

  SiteDraft Take() { return std::move(draft_); }

 private:
  void AddFeatures(const DraftKind& kind) {
    if (!kind.unselected.empty()) {
      Flag(StrCat("no feature selects ", NodeNames(kind.unselected), "; add one in slurm.conf"));
    }
    if (kind.shares_features) {
      Flag("its features also select another kind; a feature of its own would lose fewer nodes");
    }
    std::vector<std::vector<std::string>> alternatives;
    FeatureSet others;
    std::ranges::set_intersection(kind.features, selecting_, std::inserter(others, others.end()));
    for (const FeatureSet& features : kind.slurm) {
      alternatives.emplace_back(features.begin(), features.end());
      for (const std::string& feature : features) others.erase(feature);
    }
    if (!alternatives.empty()) Set("slurm", Quoted(SlurmExpression(alternatives)));
    if (!others.empty()) Set("slurm_features", QuotedList(others));
  }

  void Set(std::string_view key, const std::string& value) {
    StrAppend(&draft_.yaml, "    ", key, ":", value.empty() ? "" : " ", value, "\n");
  }

  void Flag(const std::string& point) {
    StrAppend(&draft_.yaml, "    # To do: ", Printable(point), "\n");
    draft_.open_points.push_back(StrCat(name_, ": ", point));
  }

  const std::string driver_;
  // The features that select some kind.
  const FeatureSet selecting_;
  std::map<std::string, int> uses_of_name_;
  // Of the kind that is being written.
  std::string name_;
  SiteDraft draft_;
};

}  // namespace

absl::StatusOr<SiteDraft> DraftSiteFile(std::string_view scontrol, std::string_view driver) {
  if (!driver.empty()) {
    ABSL_RETURN_IF_ERROR(StateDriver(driver, {}));
  }
  const std::vector<SlurmGpuNode> nodes = ReadSlurmGpuNodes(scontrol);
  if (nodes.empty()) {
    return absl::InvalidArgumentError(
        "no node has Gres=gpu; give what `scontrol show nodes` prints");
  }
  std::vector<DraftKind> kinds = GroupNodes(nodes);
  FeatureSet selecting;
  for (DraftKind& kind : kinds) {
    ChooseFeatures(kinds, &kind);
    for (const FeatureSet& features : kind.slurm)
      selecting.insert(features.begin(), features.end());
  }
  DraftWriter writer(driver, std::move(selecting));
  for (const DraftKind& kind : kinds) writer.Add(kind);
  return writer.Take();
}

}  // namespace launchgate
