// A CheckPage as text and as Markdown.

#include "absl/strings/str_cat.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/escape.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

// A wider table is cut into bands, each of which starts with the name columns.
constexpr size_t kMostGpuColumns = 8;

std::string BandText(const CheckPage& page, size_t first_column, size_t end_column) {
  Table table;
  for (const auto& row : page.table) {
    auto& cells = table.emplace_back();
    for (size_t i = 0; i < end_column; i = i + 1 == kNameColumns ? first_column : i + 1) {
      const bool plain = row[i].decision == v1::DECISION_UNSPECIFIED;
      cells.push_back(plain ? row[i].text : Colored(row[i].decision, row[i].text));
    }
  }
  return Aligned(table);
}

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
  std::string text = page.folder.empty() ? "" : StrCat("In ", page.folder, "\n");
  const size_t columns = page.table.front().size() - kNameColumns;
  const size_t bands = (columns + kMostGpuColumns - 1) / kMostGpuColumns;
  for (size_t band = 0; band < bands; ++band) {
    StrAppend(&text, band == 0 ? "" : "\n",
              BandText(page, kNameColumns + columns * band / bands,
                       kNameColumns + columns * (band + 1) / bands));
  }
  return StrCat(text, page.footnote, page.footnote.empty() ? "" : "\n", SectionsText(page));
}

std::string PageMarkdown(const CheckPage& page) {
  std::string text =
      StrCat("### launchgate check", page.headline.empty() ? "" : ": ", page.headline);
  text += "\n\n";
  if (!page.folder.empty()) StrAppend(&text, "In ", MarkdownCode(page.folder), "\n\n");
  for (const auto& row : page.table) {
    for (const CheckPage::Cell& cell : row) StrAppend(&text, "| ", MarkdownCell(cell), " ");
    text += "|\n";
    if (&row != &page.table.front()) continue;
    for (size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  if (!page.footnote.empty())
    StrAppend(&text, "\n", page.footnote.starts_with('*') ? "\\" : "", page.footnote, "\n");
  // Nothing in such a block is read as Markdown.
  return StrCat(text, "\n<pre>", XmlEscaped(SectionsText(page)), "</pre>\n");
}

}  // namespace launchgate::cli
