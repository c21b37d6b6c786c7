// The commands that are about devices, not modules.

#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/json.h"
#include "lib/base/status.h"
#include "lib/device/profiles.h"

namespace launchgate::cli {
namespace {

// Drains or resumes, and prints the states that the devices are left in.
template <typename Response>
absl::StatusOr<int> ChangeStates(const Options& options,
                                 absl::StatusOr<Response> (Client::*change)() const) {
  ABSL_ASSIGN_OR_RETURN(const Client client, MakeClient(options));
  ABSL_ASSIGN_OR_RETURN(const Response response, (client.*change)());
  Print(options.json ? JsonLine(response) : StatesText(response.devices()));
  return 0;
}

}  // namespace

absl::StatusOr<int> RunDevices(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Client client, MakeClient(options));
  ABSL_ASSIGN_OR_RETURN(v1::ListDevicesResponse node, client.ListDevices());
  // The digest is no part of a saved profile, and earlier releases would refuse a file with it.
  node.clear_settings_digest();
  if (!options.device.empty()) {
    ABSL_ASSIGN_OR_RETURN(const DeviceSelection selection, SelectDevices(node, options.device));
    node.mutable_devices()->Assign(selection.devices.begin(), selection.devices.end());
  }
  Print(options.json ? JsonLine(node) : NodeText(node));
  return 0;
}

absl::StatusOr<int> RunProfiles(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Client client,
                        Client::ForProfiles(BuiltInProfileNames(), options.local));
  ABSL_ASSIGN_OR_RETURN(v1::ListDevicesResponse all, client.ListDevices());
  all.clear_settings_digest();
  Print(options.json ? JsonLine(all) : ProfilesText(all));
  if (!options.json) {
    PrintToStderr(
        "Note: `all` leaves out the Jetsons and GPUs before 7.5. `sm_XY`, from sm_50 on, stands "
        "for any GPU of that compute capability.\n");
  }
  return 0;
}

absl::StatusOr<int> RunHealth(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Client client, MakeClient(options));
  ABSL_ASSIGN_OR_RETURN(const bool serving, client.IsServing(options.service));
  const std::string_view word = serving ? "SERVING" : "NOT_SERVING";
  Print(options.json ? HealthJson(word) : absl::StrCat(word, "\n"));
  return serving ? 0 : 1;
}

absl::StatusOr<int> RunDrain(const Options& options) {
  return ChangeStates(options, &Client::Drain);
}

absl::StatusOr<int> RunResume(const Options& options) {
  return ChangeStates(options, &Client::Resume);
}

}  // namespace launchgate::cli
