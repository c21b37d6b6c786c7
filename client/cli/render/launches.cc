#include "client/cli/render/launches.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"
#include "lib/policy/warnings.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string Title(const v1::LaunchResult& result) {
  if (!result.kernel_title().empty()) return KernelTitle(result.kernel_title());
  std::string kernel = KernelTitle(result.verdict(), result.launch());
  return result.label().empty() ? kernel : StrCat(Printable(result.label()), " ", kernel);
}

std::string MatrixCell(const v1::Verdict& verdict) {
  if (verdict.decision() != v1::DECISION_ADMIT || SpoilingWarning(verdict) != nullptr) {
    return DecisionWord(verdict);
  }
  return Colored(verdict.decision(),
                 verdict.has_occupancy() ? "ok " + Percent(verdict.occupancy().fraction()) : "ok");
}

}  // namespace

std::string ResultLines(const v1::LaunchResult& result) {
  const v1::Verdict& verdict = result.verdict();
  std::string text =
      StrCat(DecisionWord(verdict), "  ", Title(result), " on ", DeviceText(verdict.basis()));
  if (const std::string launch = LaunchText(result.launch()); !launch.empty()) {
    StrAppend(&text, ": ", launch);
  }
  if (verdict.decision() == v1::DECISION_ADMIT && verdict.has_occupancy()) {
    StrAppend(&text, "; occupancy ", Percent(verdict.occupancy().fraction()));
  }
  return StrCat(text, "\n", Aligned(Findings(verdict), "    "));
}

void Matrix::Add(const v1::LaunchResult& result) {
  const v1::Verdict& verdict = result.verdict();
  const std::string& gpu = notes_.name(result.device());
  if (result.device() == 0) cells_.push_back({Title(result)});
  cells_.back().push_back(MatrixCell(verdict));
  const size_t row = cells_.size() - 1;
  if (row == 0) {
    const bool admitted = verdict.decision() == v1::DECISION_ADMIT;
    first_launch_.push_back({gpu, DecisionWord(verdict), LaunchText(result.launch()),
                             admitted ? OccupancyText(verdict) : ""});
  }
  notes_.Add(cells_[row][0], result.device(), verdict);
}

std::string Matrix::Text() const {
  const bool single = cells_.size() == 1;
  Table table;
  if (single) {
    table.push_back({"GPU", "VERDICT", "LAUNCH OF " + cells_[0][0], "OCCUPANCY"});
  } else {
    table.push_back({"KERNEL"});
    table[0].insert(table[0].end(), notes_.names().begin(), notes_.names().end());
  }
  std::ranges::copy(single ? first_launch_ : cells_, std::back_inserter(table));
  std::string text = Aligned(table);
  if (!single) text += "Percentages are occupancy.\n";
  return StrCat(text, notes_.Footnote(), notes_.Text());
}

}  // namespace launchgate::cli
