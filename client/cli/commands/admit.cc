#include <algorithm>
#include <map>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/json.h"
#include "client/cli/render/launches.h"
#include "client/cli/render/verdict.h"
#include "lib/base/status.h"
#include "lib/check/roles.h"

namespace launchgate::cli {
namespace {

enum class Layout : uint8_t { kJson, kFull, kLines, kMatrix };

// A matrix if every launch has the same several GPUs, and the full verdict for a single launch.
Layout TextLayout(const v1::Workload& workload, const DeviceSelection& selection) {
  const bool same_gpus = std::ranges::all_of(
      workload.launches(), [](const v1::BatchItem& item) { return item.device().empty(); });
  if (selection.devices.size() > 1) return same_gpus ? Layout::kMatrix : Layout::kLines;
  const bool one_launch =
      workload.launches().empty() && !MeansEveryKernel(workload.open_launch(), selection);
  return one_launch ? Layout::kFull : Layout::kLines;
}

// Prints a verdict on the whole workload for each GPU.
absl::StatusOr<int> AdmitWhole(const Options& options, const Connection& gpus,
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
  if (workload.holds_only_facts() || (options.json && ChoosesParts(workload.check))) {
    return AdmitWhole(options, gpus, workload);
  }
  PrintNotes(description, options.json);
  const Layout layout = options.json ? Layout::kJson : TextLayout(description, gpus.selection);
  Matrix matrix(gpus.selection.devices);
  std::map<uint32_t, v1::Decision> worst_by_device;
  EvaluateOptions callbacks;
  callbacks.on_launch = [&](const v1::LaunchResult& result) {
    v1::Decision& worst =
        worst_by_device.insert({result.device(), v1::DECISION_ADMIT}).first->second;
    worst = Worse(worst, result.verdict().decision());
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
  // A gap that no launch shows, such as a kernel with no code for the GPU, can decide the whole.
  for (int i = 0; i < report.check().devices_size(); ++i) {
    const v1::Verdict& whole = report.check().devices(i).verdict();
    if (whole.decision() == worst_by_device[i]) continue;
    Print(options.json ? JsonLine(whole) : WholeVerdictText(whole));
  }
  return ExitStatus(report.decision());
}

}  // namespace launchgate::cli
