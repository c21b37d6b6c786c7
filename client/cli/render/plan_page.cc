#include <algorithm>

#include "absl/strings/str_format.h"
#include "client/cli/render/escape.h"
#include "client/cli/render/plan.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;
using absl::StrCat;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: light-dark(#1a63c6, #78b0ff);
  --rule: light-dark(#dde1e6, #3a3f46); --soft: light-dark(#59626d, #a5adb7);
  --mark: light-dark(#b3480b, #ffa463) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
section + section { margin-top: 2.5rem; border-top: 1px solid var(--rule) }
h1 { font-size: 1.4rem; margin-bottom: 0; overflow-wrap: anywhere }
h1 span { font-size: .85rem; color: #fff; background: #8a6100; border-radius: .3rem;
  padding: .2rem .5rem; vertical-align: middle; text-transform: uppercase }
h1 .admit { background: #1b7a3d } h1 .reject { background: #b9261c }
h1 + p { margin-top: .2rem; color: var(--soft) }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 1.5rem }
.tables { display: flex; flex-wrap: wrap; gap: 1rem 3rem; align-items: start; margin-top: 1.5rem }
.tables > :first-child { flex: 1 1 24rem }
figure { margin: 0 } figcaption { font-weight: 600 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25rem 1rem .25rem 0;
  border-bottom: 1px solid var(--rule) }
th { color: var(--soft); font-weight: 500; white-space: pre } td { overflow-wrap: anywhere }
svg text { font-size: 12px; fill: var(--soft) } svg line { stroke: var(--rule) }
svg .curve { fill: none; stroke: var(--line); stroke-width: 2; stroke-linejoin: round }
svg .point { fill: transparent } svg .point:hover { fill: var(--line) }
svg line.now { stroke: var(--mark); stroke-dasharray: 4 3 } svg .now { fill: var(--mark) }
</style>
)";

std::string Chart(const Curve& curve, double occupancy) {
  constexpr double kLeft = 42;
  constexpr double kRight = 378;
  constexpr double kTop = 24;
  constexpr double kBottom = 214;
  constexpr uint64_t kMostTicks = 5;
  const uint64_t last = std::max(curve.points.rbegin()->value(), 1U);
  const auto x = [&](uint64_t value) {
    return kLeft + (kRight - kLeft) * static_cast<double>(value) / static_cast<double>(last);
  };
  const auto y = [&](double fraction) { return kBottom - (kBottom - kTop) * fraction; };

  std::string svg = absl::StrFormat(
      "<figure><figcaption>Occupancy by %1$s</figcaption>\n"
      "<svg viewBox='0 0 400 240' role='img' aria-label='Occupancy by %1$s'>\n",
      curve.axis);
  for (int percent = 0; percent <= 100; percent += 25) {
    StrAppendFormat(&svg,
                    "<line x1='%1$g' x2='%2$g' y1='%3$g' y2='%3$g'/>"
                    "<text x='%1$g' y='%3$g' dx='-6' dy='4' text-anchor='end'>%4$d%%</text>\n",
                    kLeft, kRight, y(percent / 100.0), percent);
  }
  uint64_t step = curve.tick;
  while (step * kMostTicks < last) step *= 2;
  for (uint64_t value = 0; value <= last; value += step) {
    StrAppendFormat(&svg,
                    "<line x1='%1$.1f' x2='%1$.1f' y1='%2$g' y2='%3$g'/>"
                    "<text x='%1$.1f' y='%3$g' dy='18' text-anchor='middle'>%4$d</text>\n",
                    x(value), kTop, kBottom, value);
  }
  // Resources are handed out in steps, so a point's figure holds back to the point before it.
  svg += "<path class='curve' d='";
  for (const v1::OccupancyPoint& point : curve.points) {
    if (&point == &curve.points[0]) {
      StrAppendFormat(&svg, "M%.1f %.1f", x(point.value()), y(point.fraction()));
    } else {
      StrAppendFormat(&svg, "V%.1fH%.1f", y(point.fraction()), x(point.value()));
    }
  }
  svg += "'/>\n";
  if (curve.current <= last) {
    StrAppendFormat(&svg,
                    "<line class='now' x1='%1$.1f' x2='%1$.1f' y1='%2$g' y2='%3$g'/><text "
                    "class='now' x='%1$.1f' y='%2$g' dy='-4' text-anchor='%4$s'>this launch: "
                    "%5$d</text>\n",
                    x(curve.current), kTop - 6, kBottom, curve.current * 2 > last ? "end" : "start",
                    curve.current);
    StrAppendFormat(&svg, "<circle class='now' cx='%.1f' cy='%.1f' r='4'/>\n", x(curve.current),
                    y(occupancy));
  }
  for (const v1::OccupancyPoint& point : curve.points) {
    StrAppendFormat(&svg,
                    "<circle class='point' cx='%.1f' cy='%.1f' r='5'><title>%d: %s, %s per SM"
                    "</title></circle>\n",
                    x(point.value()), y(point.fraction()), point.value(), Percent(point.fraction()),
                    Counted(point.blocks_per_sm(), "block"));
  }
  return svg + "</svg></figure>\n";
}

// The headers are either the first row or the first column.
std::string HtmlTable(const Table& table, bool header_row) {
  if (table.empty()) return "";
  std::string html = "<table>\n";
  for (size_t row = 0; row < table.size(); ++row) {
    html += "<tr>";
    for (size_t column = 0; column < table[row].size(); ++column) {
      const std::string_view tag = (header_row ? row : column) == 0 ? "th" : "td";
      StrAppend(&html, "<", tag, ">", XmlEscaped(table[row][column]), "</", tag, ">");
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::string PlanPage(const google::protobuf::RepeatedPtrField<v1::Plan>& plans) {
  const std::string title = plans.empty() ? "" : KernelTitle(plans[0].verdict(), plans[0].launch());
  std::string html = StrCat(kHead, "<title>Launch plan for ", XmlEscaped(title), "</title>\n");
  for (const v1::Plan& plan : plans) {
    const v1::Verdict& verdict = plan.verdict();
    StrAppendFormat(&html,
                    "<section>\n<h1>%1$s <span class='%2$s'>%2$s</span></h1>\n<p>%3$s</p>\n"
                    "<div class='charts'>\n",
                    XmlEscaped(KernelTitle(verdict, plan.launch())),
                    EnumWords(v1::Decision_Name(verdict.decision()), "DECISION_"),
                    XmlEscaped(DeviceText(verdict.basis())));
    for (const Curve& curve : CurvesOf(plan)) html += Chart(curve, verdict.occupancy().fraction());
    StrAppend(&html, "</div>\n<div class='tables'>\n", HtmlTable(PlanFigures(plan), false),
              HtmlTable(SharedMemorySteps(plan), true), "</div>\n</section>\n");
  }
  return html + "</html>\n";
}

}  // namespace launchgate::cli
