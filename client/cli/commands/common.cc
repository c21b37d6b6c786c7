#include "client/cli/commands/common.h"

#include <cstdlib>

#include "client/cli/render/json.h"
#include "client/cli/render/load.h"
#include "lib/base/status.h"

namespace launchgate::cli {

absl::StatusOr<Client> MakeClient(const Options& options) {
  if (!options.profiles.empty()) {
    if (!options.server.empty()) {
      return absl::InvalidArgumentError("give --server or --profile, not both");
    }
    return Client::ForProfiles(options.profiles, options.local);
  }
  std::string_view address = options.server;
  if (const char* variable = std::getenv("LAUNCHGATE_SERVER");
      address.empty() && variable != nullptr) {
    address = variable;
  }
  return Client::Connect(address.empty() ? kDefaultAddress : address, options.client);
}

absl::StatusOr<Connection> Connect(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Client client, MakeClient(options));
  ABSL_ASSIGN_OR_RETURN(const v1::ListDevicesResponse node, client.ListDevices());
  const bool several = options.profiles.size() > 1 ||
                       (options.profiles.size() == 1 && options.profiles[0] == kAllDevices);
  ABSL_ASSIGN_OR_RETURN(
      DeviceSelection selection,
      SelectDevices(node, options.device.empty() && several ? kAllDevices : options.device));
  return Connection{client, std::move(selection)};
}

absl::StatusOr<Workload> ReadInput(const Options& options) {
  if (options.path.empty() == options.batch.empty()) {
    return absl::InvalidArgumentError(
        "give either a path (a module, a library or a Triton cache) or --batch FILE");
  }
  return options.batch.empty() ? ReadWorkload(options.path, options.launch)
                               : ReadBatchFile(options.batch, options.launch);
}

EvaluateOptions WithProgress(ProgressBar& bar) {
  return {.on_progress = [&bar](const v1::Part& part, size_t done) {
    bar.Draw(std::filesystem::path(part.path()).filename().native(), done, part.fatbin_count());
  }};
}

void PrintNotes(const v1::Workload& workload, bool to_stderr) {
  for (const std::string& note : workload.notes()) {
    (to_stderr ? PrintToStderr : Print)(absl::StrCat("Note: ", note, ".\n"));
  }
}

void PrintLoads(const v1::Workload& workload, const v1::Report& report, bool json) {
  if (!json) return Print(LoadsText(workload, report));
  for (const v1::LoadResult& load : report.loads()) Print(LoadJson(workload, load));
}

int ExitStatus(v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT) return 0;
  return decision == v1::DECISION_REJECT ? 1 : 3;
}

}  // namespace launchgate::cli
