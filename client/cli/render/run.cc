#include <filesystem>
#include <ranges>

#include "absl/strings/str_format.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/run_failure.h"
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
constexpr int kExplanationsShown = 3;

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

std::string HazardRow(const v1::TracedCall& call) {
  const v1::Warning* warning = SpoilingWarning(call.verdict());
  return StrCat(CallSubject(call), ", ", Times(call.count()), ": ",
                warning != nullptr ? warning->message() : "");
}

std::string NearLimitRow(const v1::NearLimit& near) {
  return StrCat(CallSubject(near.call()), ": ", near.what(), " reached ", near.value(),
                " of at most ", near.limit());
}

std::string StaticRuntimeRow(const std::string& path) {
  return StrCat("a bad grid or block in ", std::filesystem::path(path).filename().native(),
                ", whose built-in runtime refuses it alone: link it with -cudart shared");
}

std::string JitRow(const v1::JitWork& work) {
  return absl::StrFormat("%s: %.3f s for %s of PTX in %s", CodeSourceText(work.source(), false),
                         work.seconds(), HumanBytes(work.ptx_bytes()),
                         Counted(work.modules(), "module"));
}

std::string InefficiencyRow(const v1::TracedCall& call) {
  const uint64_t spills = call.verdict().envelope().spill_bytes();
  return StrCat(CallSubject(call), ", ", Times(call.count()), ": ",
                spills != 0 ? StrCat("spills ", spills, " bytes; ") : "", "occupancy ",
                OccupancyText(call.verdict()));
}

// Faults and failures to start are explained after the summary's rows. A job that has worked on a
// GPU has failed to start only in helpers, for which a row is enough.
bool IsToldInFull(const v1::TracedCall& call, const v1::RunReport& report) {
  return call.kind() == v1::CALL_KIND_FAULT ||
         (call.kind() == v1::CALL_KIND_INIT && (call.fatal() || report.launches() == 0));
}

void AddFailureRows(const v1::RunReport& report, Table* rows) {
  std::vector<v1::TracedCall> fatal;
  std::vector<v1::TracedCall> others;
  for (const v1::TracedCall& call : report.failures()) {
    if (!IsToldInFull(call, report)) (call.fatal() ? fatal : others).push_back(call);
  }
  AddRows("failed last", fatal, FailureLine, rows);
  AddRows(fatal.empty() ? "failed" : "also failed", others, FailureLine, rows);
  if (others.empty()) return;
  if (report.ending() == v1::ENDING_SUCCEEDED) {
    rows->push_back({"", "the job ended well, so it handled these or never checked"});
  } else if (report.ending() == v1::ENDING_UNEXPLAINED) {
    rows->push_back({"", "the job went on after these, so it handled them or checked late"});
  }
}

void AddEndingRows(const v1::RunReport& report, Table* rows) {
  if (report.ending() == v1::ENDING_STOPPED) {
    rows->push_back({"ended", "the job was stopped by " + report.signal()});
  } else if (report.ending() == v1::ENDING_UNEXPLAINED) {
    rows->push_back(
        {"ended",
         StrCat("the job failed with ",
                report.signal().empty() ? StrCat("status ", report.exit_status()) : report.signal(),
                report.possible_causes().empty()
                    ? ", and nothing that launchgate found is the cause"
                    : ", and not on a call that launchgate saw fail",
                ": see the job's own output")});
  }
  for (const v1::Diagnosis& cause : report.possible_causes()) {
    AddProblemRows("possible cause", cause, rows);
  }
}

std::string AgreementText(const v1::RunReport& report) {
  const uint64_t judged = report.agreed() + report.disagreed();
  return StrCat(
      "launchgate's own verdict matched the driver's result on ", report.agreed(), " of ",
      Counted(judged, "distinct call"),
      report.unknown() != 0 ? StrCat(", and was unknown on ", report.unknown(), " more") : "");
}

std::string ExplanationsText(const v1::RunReport& report) {
  std::vector<v1::TracedCall> calls;
  std::ranges::copy_if(report.failures(), std::back_inserter(calls),
                       [&](const v1::TracedCall& call) { return IsToldInFull(call, report); });
  std::ranges::stable_partition(calls, &v1::TracedCall::fatal);
  std::string text;
  for (const v1::TracedCall& call : calls | std::views::take(kExplanationsShown)) {
    text += FailureText(call);
  }
  if (std::ssize(calls) <= kExplanationsShown) return text;
  return StrCat(text, "launchgate: and ", calls.size() - kExplanationsShown,
                " more, which --report FILE lists\n");
}

std::string Headline(const v1::RunReport& report) {
  const auto is_of_kind = [&](v1::CallKind kind) {
    return std::ranges::count(report.failures(), kind, &v1::TracedCall::kind) != 0;
  };
  if (report.launches() == 0 && report.gaps().empty() && is_of_kind(v1::CALL_KIND_INIT)) {
    return report.ending() == v1::ENDING_SUCCEEDED
               ? "the job ended well, but ran no kernel on a GPU"
               : "the job ran no kernel on a GPU";
  }
  if (report.processes() == 0 && report.gaps().empty()) {
    if (!report.possible_causes().empty()) return "saw no call of the CUDA driver";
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
  if (is_of_kind(v1::CALL_KIND_FAULT)) {
    text += ", and a fault on the GPU";
  } else if (report.failed_calls() != 0) {
    StrAppend(&text, "; ", Counted(report.failed_calls(), "call"), " failed");
  } else if (report.launches() != 0 && report.visibility() == v1::VISIBILITY_FULL) {
    text += report.ending() == v1::ENDING_SUCCEEDED ? "; none failed" : "; CUDA refused none";
  }
  return text;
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

std::string RunSummaryText(const v1::RunReport& report, bool verbose) {
  Table rows;
  AddRows("not seen", report.gaps(), [](const std::string& gap) { return gap; }, &rows);
  AddRows("not seen", report.static_runtimes(), StaticRuntimeRow, &rows);
  AddFailureRows(report, &rows);
  AddEndingRows(report, &rows);
  AddRows("no work done", report.hazards(), HazardRow, &rows);
  AddRows("near a limit", report.near_limits(), NearLimitRow, &rows);
  AddRows("JIT", report.jit(), JitRow, &rows);
  // A summary with no other rows names only one kernel to tune.
  const auto tuning = report.inefficient() | std::views::take(rows.empty() ? 1 : 3);
  AddRows("to tune", tuning, InefficiencyRow, &rows);
  if (verbose || report.disagreed() != 0) rows.push_back({"verdicts", AgreementText(report)});
  // The explanation of a job that failed to start needs nothing before it.
  std::string explanations = ExplanationsText(report);
  if (rows.empty() && report.launches() + report.graph_nodes() == 0 &&
      report.ending() == v1::ENDING_EXPLAINED)
    return explanations;
  return StrCat("launchgate: ", Headline(report), "\n", Aligned(rows, "  "), explanations,
                DisagreementsText(report));
}

}  // namespace launchgate::cli
