#include <filesystem>
#include <ranges>

#include "absl/strings/str_format.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/verdict.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/policy/warnings.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

constexpr int kRowsOfKind = 5;
constexpr int kDisagreementsShown = 3;
constexpr size_t kLongestKernelTitle = 300;
constexpr size_t kLongestKernelTitleInSummary = 70;

std::string Times(uint64_t count) { return count == 1 ? "once" : StrCat(count, " times"); }

std::string_view Noun(v1::CallKind kind) {
  switch (kind) {
    case v1::CALL_KIND_LOAD:
      return "a load";
    case v1::CALL_KIND_ATTRIBUTE:
      return "an attribute";
    case v1::CALL_KIND_LAUNCH:
      return "a launch";
    case v1::CALL_KIND_GRAPH_NODE:
      return "a graph's node";
    case v1::CALL_KIND_GRAPH_INSTANTIATION:
      return "a graph";
    default:
      return "to start";
  }
}

std::string SourceText(const v1::CodeSource& source, bool whole_path) {
  if (source.path().empty()) return source.made_at_run_time() ? "code in memory" : "unknown code";
  const std::filesystem::path path = source.path();
  return StrCat(source.made_at_run_time() && !source.is_module_file() ? "code loaded by " : "",
                (whole_path ? path : path.filename()).native());
}

// "gemm<128> (libops.so)"
std::string Subject(const v1::TracedCall& call) {
  if (call.kernel_title().empty()) {
    return call.has_source() ? SourceText(call.source(), false) : call.function();
  }
  return StrCat(Printable(call.kernel_title(), kLongestKernelTitleInSummary), " (",
                SourceText(call.source(), false), ")");
}

// Adds a row for each of the first few items, with the label on the first row.
template <typename Items, typename Text>
void AddRows(std::string_view label, const Items& items, Text text, Table* rows) {
  for (const auto& item : items | std::views::take(kRowsOfKind)) {
    rows->push_back({std::string(std::exchange(label, "")), text(item)});
  }
  if (std::ssize(items) > kRowsOfKind) {
    rows->push_back(
        {"", StrCat("and ", std::ssize(items) - kRowsOfKind, " more, which --report FILE lists")});
  }
}

std::string FailureRow(const v1::TracedCall& call) {
  const auto& violations = call.verdict().violations();
  return StrCat(Subject(call), ", ", Times(call.count()), ": ",
                violations.empty() ? call.driver_error() : Printable(violations[0].message(), 120));
}

std::string HazardRow(const v1::TracedCall& call) {
  const v1::Warning* warning = SpoilingWarning(call.verdict());
  return StrCat(Subject(call), ", ", Times(call.count()), ": ",
                warning != nullptr ? warning->message() : "");
}

std::string NearLimitRow(const v1::NearLimit& near) {
  return StrCat(Subject(near.call()), ": ", near.what(), " reached ", near.value(), " of at most ",
                near.limit());
}

std::string StaticRuntimeRow(const std::string& path) {
  return StrCat("a bad grid or block in ", std::filesystem::path(path).filename().native(),
                ", whose built-in runtime refuses it alone: link it with -cudart shared");
}

std::string JitRow(const v1::JitWork& work) {
  return absl::StrFormat("%s: %.3f s for %s of PTX in %s", SourceText(work.source(), false),
                         work.seconds(), HumanBytes(work.ptx_bytes()),
                         Counted(work.modules(), "module"));
}

std::string InefficiencyRow(const v1::TracedCall& call) {
  const uint64_t spills = call.verdict().envelope().spill_bytes();
  return StrCat(Subject(call), ", ", Times(call.count()), ": ",
                spills != 0 ? StrCat("spills ", spills, " bytes; ") : "", "occupancy ",
                OccupancyText(call.verdict()));
}

void AddFailureRows(const v1::RunReport& report, Table* rows) {
  std::vector<v1::TracedCall> fatal;
  std::vector<v1::TracedCall> others;
  for (const v1::TracedCall& call : report.failures())
    (call.fatal() ? fatal : others).push_back(call);
  AddRows("failed last", fatal, FailureRow, rows);
  AddRows(fatal.empty() ? "failed" : "failed before", others, FailureRow, rows);
  if (!others.empty() && report.has_exit_status() && report.exit_status() == 0) {
    rows->push_back({"", "the job ended well, so it handled these or never checked"});
  }
}

std::string Headline(const v1::RunReport& report) {
  if (report.processes() == 0 && report.gaps().empty()) {
    return "saw no call of the CUDA driver: the job uses no GPU, or does so where LD_PRELOAD does "
           "not reach (a container, another host, a cleared environment)";
  }
  if (report.processes() == 0) return "could not see into the job";
  std::string text =
      report.launches() + report.graph_nodes() == 0
          ? "the job called the CUDA driver, and launched no kernel"
          : StrCat(Counted(report.launches(), "launch"),
                   report.graph_nodes() != 0 ? " and " + Counted(report.graph_nodes(), "graph node")
                                             : "",
                   " of ", Counted(report.kernels(), "kernel"));
  if (report.processes() > 1) StrAppend(&text, " in ", report.processes(), " processes");
  if (report.visibility() == v1::VISIBILITY_PARTIAL) text += ", and more that was not seen";
  if (report.failed_calls() != 0) {
    StrAppend(&text, "; ", Counted(report.failed_calls(), "call"), " failed");
  } else if (report.launches() != 0 && report.visibility() == v1::VISIBILITY_FULL) {
    text += "; none failed";
  }
  if (report.agreed() + report.unknown() + report.disagreed() == 0) return text;
  return StrCat(text, ". Verdicts: ", report.agreed(), " as the driver's, ", report.disagreed(),
                " not", report.unknown() != 0 ? StrCat(", ", report.unknown(), " unknown") : "");
}

std::string DisagreementsText(const v1::RunReport& report) {
  if (report.disagreements().empty()) return "";
  std::string text =
      "launchgate: a verdict that is not the driver's is a bug in launchgate. Please send these "
      "lines as a bug report. They hold names, paths and figures, and no code or data.\n";
  for (const v1::TracedCall& call :
       report.disagreements() | std::views::take(kDisagreementsShown)) {
    StrAppend(&text, ToJson(call), "\n");
  }
  return text;
}

}  // namespace

std::string FailureText(const v1::TracedCall& call) {
  Table rows;
  if (!call.kernel_title().empty()) {
    rows.push_back({"kernel", Printable(call.kernel_title(), kLongestKernelTitle)});
  }
  if (call.has_source()) rows.push_back({"from", SourceText(call.source(), true)});
  v1::Verdict verdict = call.verdict();
  if (call.kind() != v1::CALL_KIND_ATTRIBUTE && !call.launch().block().empty()) {
    rows.push_back({"launch", LaunchText(call.launch())});
  }
  if (!verdict.basis().device_name().empty())
    rows.push_back({"GPU", verdict.basis().device_name()});
  if (call.has_evidence()) {
    rows.push_back({"reason", "not known: the rules admit it, which is a bug in launchgate"});
  }
  verdict.clear_driver_error();
  verdict.clear_warnings();
  // No suggestion is shown: most users did not choose the launch's shape, and cannot change it.
  verdict.clear_suggestion();
  for (auto& row : Findings(verdict)) rows.push_back(std::move(row));
  return StrCat("launchgate: CUDA refused ", Noun(call.kind()),
                ", which the job may handle: ", call.driver_error(), " from ", call.function(),
                " in process ", call.pid(), "\n", Aligned(rows, "  "));
}

std::string RunSummaryText(const v1::RunReport& report) {
  Table rows;
  AddRows("not seen", report.gaps(), [](const std::string& gap) { return gap; }, &rows);
  AddRows("not seen", report.static_runtimes(), StaticRuntimeRow, &rows);
  AddFailureRows(report, &rows);
  AddRows("no work done", report.hazards(), HazardRow, &rows);
  AddRows("near a limit", report.near_limits(), NearLimitRow, &rows);
  AddRows("JIT", report.jit(), JitRow, &rows);
  // A summary with no other rows names only one kernel to tune.
  const auto tuning = report.inefficient() | std::views::take(rows.empty() ? 1 : 3);
  AddRows("to tune", tuning, InefficiencyRow, &rows);
  return StrCat("launchgate: ", Headline(report), "\n", Aligned(rows, "  "),
                DisagreementsText(report));
}

}  // namespace launchgate::cli
