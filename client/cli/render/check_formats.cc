// A CheckPage as text and as Markdown.

#include "absl/strings/str_cat.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/escape.h"
#include "client/cli/render/verdict.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string SectionsText(const CheckPage& page) {
  std::string text;
  for (const CheckPage::Section& section : page.sections) {
    const bool headed = !section.heading.empty();
    StrAppend(&text, "\n", section.heading, headed ? ":\n" : "",
              Aligned(section.rows, headed ? "  " : ""));
  }
  return text;
}

std::string MarkdownCell(const CheckPage::Cell& cell) {
  if (cell.decision == v1::DECISION_ADMIT || cell.text.empty()) return cell.text;
  if (cell.decision == v1::DECISION_UNSPECIFIED) return MarkdownCode(cell.text);
  return StrCat("**", cell.text, "**");
}

}  // namespace

std::string PageText(const CheckPage& page) {
  Table table;
  for (const auto& row : page.table) {
    auto& cells = table.emplace_back();
    for (const CheckPage::Cell& cell : row) {
      const bool plain = cell.decision == v1::DECISION_UNSPECIFIED;
      cells.push_back(plain ? cell.text : Colored(cell.decision, cell.text));
    }
  }
  return StrCat(page.folder.empty() ? "" : StrCat("In ", page.folder, "\n"), Aligned(table),
                page.footnote, page.footnote.empty() ? "" : "\n", SectionsText(page));
}

std::string PageMarkdown(const CheckPage& page) {
  std::string text = "### launchgate check";
  if (page.decision != v1::DECISION_UNSPECIFIED)
    StrAppend(&text, ": ", DecisionName(page.decision));
  text += "\n\n";
  if (!page.folder.empty()) StrAppend(&text, "In ", MarkdownCode(page.folder), "\n\n");
  for (const auto& row : page.table) {
    for (const CheckPage::Cell& cell : row) StrAppend(&text, "| ", MarkdownCell(cell), " ");
    text += "|\n";
    if (&row != &page.table.front()) continue;
    for (size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  if (!page.footnote.empty()) StrAppend(&text, "\n\\", page.footnote, "\n");
  // Nothing in such a block is read as Markdown.
  return StrCat(text, "\n<pre>", XmlEscaped(SectionsText(page)), "</pre>\n");
}

}  // namespace launchgate::cli
