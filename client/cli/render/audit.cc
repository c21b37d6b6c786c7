#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/terminal.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

// "AT RISK on 2 of 5 nodes"
std::string FindingText(const AuditFinding& finding) {
  std::string name =
      Colored(DecisionOf(finding.outlook), absl::AsciiStrToUpper(OutlookName(finding.outlook)));
  const v1::DecisionCounts& nodes = finding.nodes;
  const std::string all = Counted(nodes.admitted() + nodes.rejected() + nodes.unknown(), "node");
  switch (finding.outlook) {
    case Outlook::kRuns:
      return absl::StrCat(name, " on ", all);
    case Outlook::kAtRisk:
      return absl::StrCat(name, " on ", nodes.rejected(), " of ", all);
    case Outlook::kUnknown:
      return absl::StrCat(name, " on ", nodes.unknown(), " of ", all);
    default:
      return name;
  }
}

std::string CauseText(const AuditRow& row) {
  const AuditFinding& finding = row.last();
  if (finding.reason.empty()) return "";
  std::string text = absl::StrCat("\n", Printable(row.name_space),
                                  row.name_space.empty() ? "" : " ", Printable(row.owner),
                                  finding.node.empty() ? "" : " on " + Printable(finding.node),
                                  ":\n  ", Printable(finding.reason), "\n");
  if (!finding.fix.empty()) absl::StrAppend(&text, "  fix: ", Printable(finding.fix), "\n");
  return text;
}

}  // namespace

std::string_view OutlookName(Outlook outlook) {
  switch (outlook) {
    case Outlook::kRunsNowhere:
      return "runs nowhere";
    case Outlook::kNoNode:
      return "no node";
    case Outlook::kAtRisk:
      return "at risk";
    case Outlook::kUnreadable:
      return "unreadable";
    case Outlook::kUnknown:
      return "unknown";
    case Outlook::kRuns:
      return "runs";
    case Outlook::kNoGpuCode:
      return "no GPU code";
  }
  return "";
}

std::string AuditText(const std::vector<AuditRow>& rows) {
  if (rows.empty()) return "No pod gets a GPU.\n";
  const bool supposes = rows.front().supposed.has_value();
  Table table = {{"NAMESPACE", "OWNER", "PODS", "NOW"}};
  if (supposes) table[0].emplace_back("AFTER THE CHANGE");
  table[0].emplace_back("IMAGES");
  std::string causes;
  std::map<Outlook, size_t> counts;
  size_t worse = 0;
  for (const AuditRow& row : rows) {
    std::vector<std::string>& cells = table.emplace_back(std::vector{
        Printable(row.name_space), Printable(row.owner),
        absl::StrCat(row.pods, row.is_finished ? " (finished)" : ""), FindingText(row.now)});
    if (supposes) cells.push_back(FindingText(row.last()));
    cells.push_back(Printable(absl::StrJoin(row.images, ", ")));
    causes += CauseText(row);
    ++counts[row.last().outlook];
    worse += row.is_made_worse() ? 1 : 0;
  }
  const std::string summary = absl::StrJoin(counts, ", ", [](std::string* text, const auto& count) {
    absl::StrAppend(text, count.second, " ", OutlookName(count.first));
  });
  return absl::StrCat(Aligned(table), causes, "\n", supposes ? "After the change: " : "", summary,
                      supposes ? absl::StrCat(". ", worse, " worse than now.") : "", "\n");
}

}  // namespace launchgate::cli
