#include "client/cli/render/plan.h"

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/json.h"
#include "lib/base/file.h"
#include "lib/base/status.h"

namespace launchgate::cli {

absl::StatusOr<int> RunPlan(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Workload workload, ReadCodeFile(options.paths[0], options.launch));
  ABSL_ASSIGN_OR_RETURN(const Connection gpus, Connect(options));
  ABSL_ASSIGN_OR_RETURN(const v1::Report report,
                        PlanWorkload(gpus.client, gpus.selection, workload));
  if (!options.html.empty()) {
    ABSL_RETURN_IF_ERROR(WithPrefix("cannot write the page",
                                    WriteOutputFile(options.html, PlanPage(report.plans()))));
  }
  if (options.json) {
    for (const v1::Plan& plan : report.plans()) Print(JsonLine(plan));
  } else {
    Print(report.plans_size() == 1 ? PlanText(report.plans(0))
                                   : PlansText(gpus.selection.devices, report.plans()));
  }
  return ExitStatus(report.decision());
}

}  // namespace launchgate::cli
