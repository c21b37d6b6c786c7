// What --json prints for place and audit.

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using nlohmann::ordered_json;

ordered_json TextList(std::span<const std::string> texts) {
  ordered_json list = ordered_json::array();
  for (const std::string& text : texts) list.push_back(Printable(text));
  return list;
}

void SetUnlessEmpty(const char* key, const std::string& text, ordered_json* object) {
  if (!text.empty()) (*object)[key] = Printable(text);
}

ordered_json CountsObject(const v1::DecisionCounts& counts) {
  return {{"admitted", counts.admitted()},
          {"rejected", counts.rejected()},
          {"unknown", counts.unknown()}};
}

ordered_json PlacementObject(const Placement& placement) {
  constexpr std::array kSources = {"daemon", "pool", "site_file", "node_labels"};
  ordered_json object = {{"name", Printable(NodeName(placement))},
                         {"address", Printable(placement.address)},
                         {"pool", placement.is_pool},
                         {"decision", v1::Decision_Name(placement.decision)},
                         {"source", kSources.at(static_cast<size_t>(placement.source))}};
  SetUnlessEmpty("reason", placement.reason, &object);
  SetUnlessEmpty("fix", placement.fix, &object);
  SetUnlessEmpty("warning", placement.warning, &object);
  SetUnlessEmpty("fingerprint", placement.node.fingerprint(), &object);
  SetUnlessEmpty("gpus", GpusText(placement), &object);
  if (placement.occupancy.has_value()) object["occupancy"] = *placement.occupancy;
  if (placement.free_memory_bytes.has_value())
    object["free_memory_bytes"] = *placement.free_memory_bytes;
  if (placement.working_share.has_value()) object["working_share"] = *placement.working_share;
  for (const auto& node : placement.nodes) {
    if (node->is_listed) object["nodes"].push_back(Printable(node->name));
  }
  return object;
}

ordered_json FindingObject(const AuditFinding& finding) {
  ordered_json object = {
      {"outlook",
       absl::StrReplaceAll(absl::AsciiStrToLower(OutlookName(finding.outlook)), {{" ", "_"}})},
      {"counts", CountsObject(finding.nodes)}};
  SetUnlessEmpty("node", finding.node, &object);
  SetUnlessEmpty("reason", finding.reason, &object);
  SetUnlessEmpty("fix", finding.fix, &object);
  return object;
}

}  // namespace

std::string PlacementJson(const Placement& placement) {
  return PlacementObject(placement).dump() + "\n";
}

std::string PodJson(const Pod& pod, const PlacedJob& job, const PodPlacement& placed) {
  ordered_json object = {{"owner", Printable(pod.owner)}};
  SetUnlessEmpty("namespace", pod.name_space, &object);
  for (const GpuContainer& container : pod.containers) {
    object["containers"].push_back(
        {{"name", Printable(container.name)}, {"image", Printable(container.image)}});
  }
  object["no_gpu_code"] = job.no_gpu_code;
  if (placed.decision != v1::DECISION_UNSPECIFIED) {
    object["decision"] = v1::Decision_Name(placed.decision);
    object["counts"] = CountsObject(CountNodes(placed.usable));
    object["ruled_out"] = CountsObject(placed.ruled_out);
    object["placements"] = ordered_json::array();
    for (const Placement& each : placed.usable)
      object["placements"].push_back(PlacementObject(each));
  }
  if (placed.affinity.has_value()) {
    object["node_affinity"] = ordered_json::parse(AffinityJson(*placed.affinity));
  }
  object["notes"] = TextList(job.notes);
  object["warnings"] = TextList(placed.warnings);
  return object.dump() + "\n";
}

std::string AuditJson(const AuditRow& row) {
  ordered_json object = {{"namespace", Printable(row.name_space)},
                         {"owner", Printable(row.owner)},
                         {"pods", row.pods},
                         {"finished", row.is_finished},
                         {"images", TextList(row.images)},
                         {"now", FindingObject(row.now)}};
  if (row.supposed.has_value()) object["supposed"] = FindingObject(*row.supposed);
  return object.dump() + "\n";
}

}  // namespace launchgate::cli
