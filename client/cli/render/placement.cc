#include <map>

#include "absl/strings/str_join.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {

using absl::StrAppend;
using absl::StrCat;

std::string GpusText(const Placement& placement) {
  std::map<std::string, size_t> counts;
  bool published = false;
  for (const v1::Device& device : placement.node.devices()) {
    ++counts[Printable(device.caps().name())];
    published |= device.source() == v1::SOURCE_PUBLISHED;
  }
  const std::string text = absl::StrJoin(counts, ", ", [](std::string* out, const auto& count) {
    StrAppend(out, count.second, " x ", count.first);
  });
  return published ? text + " (published figures)" : text;
}

std::string RankingText(const std::vector<Placement>& placements) {
  Table rows = {{"NODE", "ADDRESS", "GPUS", "VERDICT", "WHY"}};
  v1::DecisionCounts counts;
  for (const Placement& placement : placements) {
    CountDecision(placement.decision, &counts);
    std::vector<std::string> why;
    if (placement.decision != v1::DECISION_ADMIT) {
      why.push_back(Printable(placement.reason));
    } else {
      if (placement.occupancy.has_value())
        why.push_back("occupancy " + Percent(*placement.occupancy));
      if (placement.free_memory_bytes.has_value()) {
        why.push_back(HumanBytes(*placement.free_memory_bytes) + " free");
      }
    }
    if (!placement.warning.empty()) why.push_back("WARNING: " + Printable(placement.warning));
    rows.push_back({Printable(NodeName(placement)),
                    placement.is_pool ? "(pool)" : Printable(placement.address),
                    GpusText(placement), std::string(DecisionName(placement.decision)),
                    absl::StrJoin(why, ", ")});
  }
  return StrCat(Aligned(rows), "\n", CountsText(counts), "\n");
}

std::string LeftOutText(const std::vector<Placement>& placements, const NodeChoice& choice) {
  constexpr size_t kMostNames = 20;
  std::vector<std::string> names;
  size_t count = 0;
  for (const Placement& placement : placements) {
    if (choice.Takes(placement) || !NodeChoice{.allow_unknown = true}.Takes(placement)) continue;
    if (++count <= kMostNames) names.push_back(Printable(NodeName(placement)));
  }
  if (count == 0) return "";
  return StrCat("Left out as unknown: ", FirstOf(names, count), ". --allow-unknown keeps them.\n");
}

}  // namespace launchgate::cli
