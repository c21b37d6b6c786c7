#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {

using absl::StrAppend;
using absl::StrCat;

namespace {

std::string NodesText(const Placement& placement) {
  std::string name = Printable(NodeName(placement));
  const size_t count = placement.nodes.size();
  if (count <= 1) return name;
  return placement.is_pool ? StrCat(name, " (", count, " nodes)") : FirstOf({&name, 1}, count);
}

std::string SourceText(const Placement& placement) {
  switch (placement.source) {
    case KindSource::kDaemon:
      return Printable(placement.address);
    case KindSource::kPool:
      return "(pool)";
    case KindSource::kSiteFile:
      return "(site file)";
    case KindSource::kNodeLabels:
      return "(labels)";
  }
  return "";
}

std::string WhyText(const Placement& placement) {
  std::vector<std::string> why;
  if (placement.decision != v1::DECISION_ADMIT) {
    why.push_back(Printable(placement.reason));
    if (placement.decision == v1::DECISION_UNKNOWN && placement.working_share.value_or(0) > 0 &&
        placement.working_share < 1) {
      why.back().insert(0, Percent(*placement.working_share) + " works; ");
    }
  } else {
    if (placement.occupancy.has_value())
      why.push_back("occupancy " + Percent(*placement.occupancy));
    if (placement.free_memory_bytes.has_value()) {
      why.push_back(HumanBytes(*placement.free_memory_bytes) + " free");
    }
  }
  if (!placement.warning.empty()) why.push_back("WARNING: " + Printable(placement.warning));
  return absl::StrJoin(why, ", ");
}

}  // namespace

std::string GpusText(const Placement& placement) {
  const bool is_counted =
      placement.source == KindSource::kDaemon || placement.source == KindSource::kPool;
  std::map<std::string, size_t> counts;
  bool published = false;
  std::string driver;
  for (const v1::Device& device : placement.node.devices()) {
    ++counts[Printable(device.caps().name())];
    published |= device.source() == v1::SOURCE_PUBLISHED;
    driver = Printable(device.stated_driver());
  }
  const std::string text = absl::StrJoin(counts, ", ", [&](std::string* out, const auto& count) {
    StrAppend(out, is_counted ? StrCat(count.second, " x ") : "", count.first);
  });
  if (!driver.empty()) return StrCat(text, ", driver ", driver);
  return published && is_counted ? text + " (published figures)" : text;
}

std::string NotesText(std::span<const std::string> notes) {
  std::string text;
  for (const std::string& note : notes) StrAppend(&text, "Note: ", Printable(note), ".\n");
  return text;
}

std::string RankingText(const std::vector<Placement>& placements) {
  Table rows = {{"NODE", "ADDRESS", "GPUS", "VERDICT", "WHY"}};
  for (size_t i = 0; i < placements.size(); ++i) {
    const Placement& placement = placements[i];
    rows.push_back({NodesText(placement), SourceText(placement), GpusText(placement),
                    std::string(DecisionName(placement.decision)), WhyText(placement)});
    // Rows with one fix have it once, below the last of them.
    if (!placement.fix.empty() &&
        (i + 1 == placements.size() || placements[i + 1].fix != placement.fix)) {
      rows.push_back({"", "", "", "", "fix: " + Printable(placement.fix)});
    }
  }
  return StrCat(Aligned(rows), "\n", CountsText(CountNodes(placements)), "\n");
}

std::string PodText(const Pod& pod, const PlacedJob& job, const PodPlacement& placed) {
  std::set<std::string> images;
  for (const GpuContainer& container : pod.containers) images.insert(container.image);
  images.erase("");
  std::string text = Printable(
      StrCat(pod.owner, images.empty() ? "" : StrCat(" (", absl::StrJoin(images, ", "), ")")));
  StrAppend(&text, ":\n", NotesText(job.notes));
  if (placed.decision == v1::DECISION_UNSPECIFIED) return text + "The pod spec gets no affinity.\n";
  if (!placed.usable.empty()) {
    StrAppend(&text, RankingText(placed.usable), LeftOutText(placed.usable, job.choice));
  }
  const v1::DecisionCounts& others = placed.ruled_out;
  if (const uint64_t count = others.admitted() + others.rejected() + others.unknown(); count != 0) {
    StrAppend(&text, "The pod's own selectors, tolerations or resources rule out ",
              placed.usable.empty() ? "all " : "", Counted(count, "node"), ", of which ",
              others.admitted(), " would take the job.\n");
  }
  return text;
}

std::string LeftOutText(const std::vector<Placement>& placements, const NodeChoice& choice) {
  constexpr size_t kMostNames = 20;
  std::vector<std::string> names;
  size_t count = 0;
  for (const Placement& placement : placements) {
    if (choice.Takes(placement) || !NodeChoice{.allow_unknown = true}.Takes(placement)) continue;
    if (++count <= kMostNames) names.push_back(NodesText(placement));
  }
  if (count == 0) return "";
  return StrCat("Left out as unknown: ", FirstOf(names, count), ". --allow-unknown keeps them.\n");
}

}  // namespace launchgate::cli
