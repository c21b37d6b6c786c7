#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "lib/base/status.h"

namespace launchgate::cli {

absl::StatusOr<int> RunAudit(const Options& options) {
  if (!options.supposition.on.empty() && options.supposition.driver.empty()) {
    return absl::InvalidArgumentError("--on needs --driver");
  }
  ABSL_ASSIGN_OR_RETURN(const ClusterObjects cluster, ReadClusterObjects(options.paths.at(0)));
  SiteFile site;
  if (!options.site.empty()) {
    ABSL_ASSIGN_OR_RETURN(site, ReadSiteFile(options.site));
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<AuditRow> rows,
                        AuditCluster(cluster, site, options.supposition, ImageReaderOf(options)));
  if (options.json) {
    for (const AuditRow& row : rows) Print(AuditJson(row));
  } else {
    Print(AuditText(rows));
  }
  return ExitStatus(DecisionOfAudit(rows));
}

}  // namespace launchgate::cli
