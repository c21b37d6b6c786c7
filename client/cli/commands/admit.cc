#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/json.h"
#include "client/cli/render/launches.h"
#include "client/cli/render/verdict.h"
#include "lib/base/status.h"

namespace launchgate::cli {
namespace {

enum class Layout : uint8_t { kJson, kFull, kLines, kMatrix };

// A matrix where every launch has the same several GPUs, and all of a verdict that stands alone.
Layout TextLayout(const v1::Workload& workload, const DeviceSelection& selection) {
  const bool same_gpus = std::ranges::all_of(
      workload.launches(), [](const v1::BatchItem& item) { return item.device().empty(); });
  if (selection.devices.size() > 1) return same_gpus ? Layout::kMatrix : Layout::kLines;
  const bool one_launch =
      workload.launches().empty() && !MeansEveryKernel(workload.open_launch(), selection);
  return one_launch ? Layout::kFull : Layout::kLines;
}

absl::StatusOr<int> AdmitFacts(const Options& options, const Connection& gpus,
                               const Workload& workload) {
  ABSL_ASSIGN_OR_RETURN(const v1::Report report, Evaluate(gpus.client, gpus.selection, workload));
  if (options.json) {
    PrintNotes(workload.description, /*to_stderr=*/true);
    Print(LoadJson(options.paths[0], report));
  } else {
    Print(PageText(MakeCheckPage(report.check(), gpus.selection.devices, /*verbose=*/false)));
  }
  return ExitStatus(report.decision());
}

}  // namespace

absl::StatusOr<int> RunAdmit(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Workload workload, ReadInput(options));
  ABSL_ASSIGN_OR_RETURN(const Connection gpus, Connect(options));
  const v1::Workload& description = workload.description;
  if (workload.holds_only_facts()) return AdmitFacts(options, gpus, workload);
  PrintNotes(description, options.json);
  const Layout layout = options.json ? Layout::kJson : TextLayout(description, gpus.selection);
  Matrix matrix(gpus.selection.devices);
  Progress progress;
  EvaluateOptions callbacks = WithProgress(progress);
  callbacks.on_launch = [&](const v1::LaunchResult& result) {
    switch (layout) {
      case Layout::kJson:
        return Print(LaunchJson(description, result));
      case Layout::kFull:
        return Print(VerdictText(result.verdict(), result.launch()));
      case Layout::kLines:
        return Print(ResultLines(result));
      case Layout::kMatrix:
        return matrix.Add(result);
    }
  };
  ABSL_ASSIGN_OR_RETURN(const v1::Report report,
                        Evaluate(gpus.client, gpus.selection, workload, callbacks));
  if (layout == Layout::kLines || layout == Layout::kMatrix) {
    Print(absl::StrCat(layout == Layout::kMatrix ? matrix.Text() : "", "\n",
                       CountsText(report.counts()), "\n"));
  }
  return ExitStatus(report.decision());
}

}  // namespace launchgate::cli
