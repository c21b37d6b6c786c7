#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/escape.h"
#include "client/cli/render/gap_lines.h"
#include "client/cli/render/gpu_notes.h"
#include "client/cli/render/verdict.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

struct TestCase {
  std::string name;
  // "failure", "error", "skipped", or empty for a pass.
  std::string_view outcome;
  // The first row is also the message.
  Table rows;
};

std::string_view OutcomeOf(v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT) return "";
  return decision == v1::DECISION_REJECT ? "failure" : "error";
}

std::string Suite(std::string_view name, const std::vector<TestCase>& cases) {
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(cases, outcome, &TestCase::outcome);
  };
  std::string xml = StrCat("  <testsuite name=\"", XmlEscaped(name), "\" tests=\"", cases.size(),
                           "\" failures=\"", count("failure"), "\" errors=\"", count("error"),
                           "\" skipped=\"", count("skipped"), "\">\n");
  for (const TestCase& test : cases) {
    StrAppend(&xml, "    <testcase classname=\"", XmlEscaped(name), "\" name=\"",
              XmlEscaped(test.name), "\">");
    const std::string text = XmlEscaped(Aligned(test.rows));
    if (!test.outcome.empty()) {
      StrAppend(&xml, "<", test.outcome, " message=\"",
                test.rows.empty() ? "" : XmlEscaped(test.rows[0].back()), "\">", text, "</",
                test.outcome, ">");
    } else if (!text.empty()) {
      StrAppend(&xml, "<system-out>", text, "</system-out>");
    }
    xml += "</testcase>\n";
  }
  return xml + "  </testsuite>\n";
}

std::vector<TestCase> DeviceCases(const v1::DeviceCheck& device, bool verbose) {
  const v1::Verdict& whole = device.verdict();
  Table rows = Findings(whole);
  rows.push_back({"oldest driver", DriverText(device.oldest_driver())});
  std::vector<TestCase> cases = {{"the whole workload", OutcomeOf(whole.decision()), rows}};
  for (const v1::PartCheck& part : device.parts()) {
    const std::string_view outcome = OutcomeOf(part.decision());
    const bool skipped = part.no_evidence() || (!part.counts() && !outcome.empty());
    cases.push_back({part.path(), skipped ? "skipped" : outcome, GapRows(part, verbose)});
  }
  return cases;
}

std::vector<TestCase> ReadingCases(const v1::CheckReport& report) {
  std::vector<TestCase> cases;
  for (const v1::PartSummary& part : report.parts()) {
    const bool read = part.error().empty();
    cases.push_back(
        {part.path(),
         read ? "" : "error",
         {{read ? "oldest driver " + DriverText(part.oldest_driver()) : part.error()}}});
  }
  return cases;
}

// One for each kind of regression, so that a case keeps its name from run to run.
std::vector<TestCase> BaselineCases(const v1::CheckReport& report, bool verbose) {
  std::vector<TestCase> cases;
  for (int kind = v1::REGRESSION_KIND_ARCHITECTURE; kind <= v1::RegressionKind_MAX; ++kind) {
    TestCase& test =
        cases.emplace_back(EnumWords(v1::RegressionKind_Name(kind), "REGRESSION_KIND_"));
    for (const v1::Regression& regression : report.regressions()) {
      if (regression.kind() != kind) continue;
      test.outcome = "failure";
      std::ranges::copy(ChangeRows("worse", regression, /*with_kernels=*/true, verbose),
                        std::back_inserter(test.rows));
    }
  }
  return cases;
}

}  // namespace

std::string JunitXml(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                     bool verbose) {
  const GpuNotes gpus(devices);
  std::string xml =
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"launchgate\">\n";
  if (devices.empty()) xml += Suite("reading", ReadingCases(report));
  for (int i = 0; i < report.devices_size(); ++i) {
    xml += Suite(absl::StripSuffix(gpus.name(i), "*"), DeviceCases(report.devices(i), verbose));
  }
  if (report.compared_with_baseline()) xml += Suite("baseline", BaselineCases(report, verbose));
  return xml + "</testsuites>\n";
}

}  // namespace launchgate::cli
