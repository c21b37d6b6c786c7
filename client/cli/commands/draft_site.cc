#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "lib/base/status.h"
#include "lib/base/text_file.h"

namespace launchgate::cli {

absl::StatusOr<int> RunDraftSite(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(options.paths.empty() ? "-" : options.paths[0]));
  ABSL_ASSIGN_OR_RETURN(const SiteDraft draft, DraftSiteFile(text, options.supposition.driver));
  Print(draft.yaml);
  PrintWarnings(draft.open_points);
  return 0;
}

}  // namespace launchgate::cli
