#include <cstdlib>
#include <filesystem>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "client/cli/render/verdict.h"
#include "lib/base/address.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

// Whether there is no daemon or profile to ask. Targets and kernels can still be listed.
bool HasNoGpus(const Options& options) {
  std::error_code unreadable;
  return !NamesGpus(options) && std::getenv("LAUNCHGATE_SERVER") == nullptr &&
         !std::filesystem::exists(UnixPath(kDefaultAddress).value_or(""), unreadable);
}

absl::StatusOr<int> InspectFacts(const Options& options, const Workload& workload) {
  v1::Report report;
  std::vector<v1::Device> devices;
  if (HasNoGpus(options)) {
    ABSL_ASSIGN_OR_RETURN(report, ListWorkload(workload));
  } else {
    ABSL_ASSIGN_OR_RETURN(const Connection gpus, Connect(options));
    ABSL_ASSIGN_OR_RETURN(report, InspectWorkload(gpus.client, gpus.selection, workload));
    devices = gpus.selection.devices;
  }
  if (options.json) {
    PrintNotes(workload.description, /*to_stderr=*/true);
    Print(LoadJson(options.paths[0], report));
  } else {
    Print(PartsText(report) + PageText(MakeCheckPage(report.check(), devices, /*verbose=*/false)));
  }
  return ExitStatus(report.decision());
}

}  // namespace

absl::StatusOr<int> RunInspect(const Options& options) {
  const std::string& path = options.paths[0];
  Progress progress;
  const auto read = [&] {
    const InterruptGuard guard(options.paths);
    return ReadToInspect(path, options.launch, ScanOptionsOf(options, progress));
  };
  ABSL_ASSIGN_OR_RETURN(const Workload workload, read());
  progress.Wipe();
  if (workload.holds_only_facts()) return InspectFacts(options, workload);
  ABSL_ASSIGN_OR_RETURN(const Connection gpus, Connect(options));
  ABSL_ASSIGN_OR_RETURN(const v1::Report report,
                        InspectWorkload(gpus.client, gpus.selection, workload));
  std::string_view gap;
  for (const v1::InspectionResult& result : report.inspections()) {
    const v1::Inspection& inspection = result.inspection();
    Print(options.json ? JsonLine(inspection)
                       : absl::StrCat(std::exchange(gap, "\n"), InspectionText(path, inspection)));
    if (result.kernel_missing()) {
      PrintToStderr(absl::StrCat("launchgate: no kernel is named ",
                                 Printable(options.launch.kernel(), 200), " on ",
                                 DeviceText(inspection.verdict().basis()), "\n"));
    }
  }
  return ExitStatus(report.decision());
}

}  // namespace launchgate::cli
