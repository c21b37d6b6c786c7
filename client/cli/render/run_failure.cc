#include "client/cli/render/run_failure.h"

#include <filesystem>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;

constexpr size_t kLongestKernelTitle = 300;
constexpr size_t kLongestKernelTitleInList = 120;
constexpr size_t kLongestKernelTitleInSummary = 70;
constexpr int kRecentLaunchesShown = 10;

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
    case v1::CALL_KIND_CONTEXT:
      return "a context";
    case v1::CALL_KIND_LINK:
      return "a link";
    case v1::CALL_KIND_MEMORY:
      return "memory";
    default:
      return "a call";
  }
}

std::string KernelAndSource(const std::string& title, const v1::CodeSource& source,
                            size_t longest) {
  return StrCat(title.empty() ? "a kernel" : Printable(title, longest), " (",
                CodeSourceText(source, false), ")");
}

std::string RecentLaunchText(const v1::RecentLaunch& launch) {
  if (launch.is_graph()) return "a CUDA graph";
  return StrCat(KernelAndSource(launch.kernel_title(), launch.source(), kLongestKernelTitleInList),
                ": ", LaunchText(launch.launch()));
}

std::string FailureHeadline(const v1::TracedCall& call) {
  const std::string process = StrCat(" in process ", call.pid());
  const std::string from = StrCat(call.driver_error(), " from ", call.function(), process);
  if (call.kind() == v1::CALL_KIND_INIT) return "CUDA did not start: " + from;
  if (call.kind() != v1::CALL_KIND_FAULT) {
    return StrCat("CUDA refused ", Noun(call.kind()), ", which the job may handle: ", from);
  }
  return StrCat(
      "work on the GPU failed as it ran: ", call.driver_error(), process,
      call.launch().block().empty() ? ", which " + call.function() + " only reported" : "");
}

void AddSetupRows(const v1::DriverSetup& setup, Table* rows) {
  if (!setup.libcuda().empty()) {
    const std::string& cuda = setup.libcuda_cuda_version();
    rows->push_back({"libcuda", StrCat(setup.libcuda(), cuda.empty() ? "" : ", for CUDA ", cuda)});
    rows->push_back({"  why", setup.why_loaded()});
  }
  if (!setup.kernel_driver_version().empty()) {
    rows->push_back({"kernel driver", setup.kernel_driver_version()});
  }
  if (setup.runtime_release() != 0) {
    rows->push_back(
        {"runtime", StrCat("CUDA ", setup.runtime_release(), ", in ", setup.runtime())});
  }
}

void AddRecentLaunchRows(const v1::Diagnosis& diagnosis, Table* rows) {
  if (diagnosis.launched_before().empty()) return;
  rows->push_back(
      {"launched",
       "before the error, newest first; any of these, or an earlier one, may be the kernel:"});
  for (const v1::RecentLaunch& launch :
       diagnosis.launched_before() | std::views::take(kRecentLaunchesShown)) {
    rows->push_back({"", RecentLaunchText(launch)});
  }
}

}  // namespace

std::string Times(uint64_t count) { return count == 1 ? "once" : StrCat(count, " times"); }

std::string CodeSourceText(const v1::CodeSource& source, bool whole_path) {
  if (source.path().empty()) return source.made_at_run_time() ? "code in memory" : "unknown code";
  const std::filesystem::path path = source.path();
  return StrCat(source.made_at_run_time() && !source.is_module_file() ? "code loaded by " : "",
                (whole_path ? path : path.filename()).native());
}

std::string CallSubject(const v1::TracedCall& call) {
  if (!call.kernel_title().empty())
    return KernelAndSource(call.kernel_title(), call.source(), kLongestKernelTitleInSummary);
  return call.has_source() ? CodeSourceText(call.source(), false) : call.function();
}

void AddProblemRows(std::string_view label, const v1::Diagnosis& diagnosis, Table* rows) {
  rows->push_back({std::string(label), diagnosis.message()});
  if (!diagnosis.path().empty()) rows->push_back({"  file", diagnosis.path()});
  if (!diagnosis.fix().empty()) rows->push_back({"  fix", diagnosis.fix()});
}

std::string FailureText(const v1::TracedCall& call) {
  Table rows;
  if (!call.kernel_title().empty()) {
    rows.push_back({"kernel", Printable(call.kernel_title(), kLongestKernelTitle)});
  }
  if (call.has_source()) rows.push_back({"from", CodeSourceText(call.source(), true)});
  v1::Verdict verdict = call.verdict();
  if (call.kind() != v1::CALL_KIND_ATTRIBUTE && !call.launch().block().empty()) {
    rows.push_back({"launch", LaunchText(call.launch())});
  }
  if (!verdict.basis().device_name().empty()) {
    rows.push_back({"GPU", verdict.basis().device_name()});
  }
  if (call.has_evidence()) {
    rows.push_back({"reason", "not known: the rules admit it, which is a bug in launchgate"});
  }
  if (call.has_diagnosis()) {
    AddSetupRows(call.diagnosis().setup(), &rows);
    AddProblemRows("problem", call.diagnosis(), &rows);
    AddRecentLaunchRows(call.diagnosis(), &rows);
    verdict.clear_reason();
  }
  verdict.clear_driver_error();
  verdict.clear_warnings();
  // No suggestion is shown: most users did not choose the launch's shape, and cannot change it.
  verdict.clear_suggestion();
  for (auto& row : Findings(verdict)) rows.push_back(std::move(row));
  return StrCat("launchgate: ", FailureHeadline(call), "\n", Aligned(rows, "  "));
}

std::string FailureNotice(const v1::TracedCall& call) {
  if (call.kind() != v1::CALL_KIND_FAULT) return FailureText(call);
  return StrCat("launchgate: process ", call.pid(), " got ", call.driver_error(),
                " from work on the GPU; more follows when the job has ended\n");
}

std::string FailureLine(const v1::TracedCall& call) {
  constexpr size_t kLongestCause = 120;
  const auto& violations = call.verdict().violations();
  const std::string& cause = !violations.empty()    ? violations[0].message()
                             : call.has_diagnosis() ? call.diagnosis().message()
                                                    : call.driver_error();
  return StrCat(CallSubject(call), ", ", Times(call.count()), ": ",
                Printable(cause, kLongestCause));
}

}  // namespace launchgate::cli
