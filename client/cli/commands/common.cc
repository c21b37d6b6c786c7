#include "client/cli/commands/common.h"

#include <cstdlib>

#include "client/cli/render/command_text.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate::cli {

absl::StatusOr<Client> MakeClient(const Options& options) {
  if (!options.site.empty()) {
    if (!options.server.empty() || !options.profiles.empty()) {
      return absl::InvalidArgumentError("give only one of --site, --server and --profile");
    }
    ABSL_ASSIGN_OR_RETURN(const SiteFile site, ReadSiteFile(options.site));
    return Client::ForDevices(DevicesOfSite(site), options.local);
  }
  if (!options.profiles.empty()) {
    if (!options.server.empty()) {
      return absl::InvalidArgumentError("give --server or --profile, not both");
    }
    return Client::ForProfiles(options.profiles, options.local);
  }
  std::string_view address = options.server;
  if (address.empty()) address = absl::NullSafeStringView(std::getenv("LAUNCHGATE_SERVER"));
  return Client::Connect(address.empty() ? kDefaultAddress : address, options.client);
}

absl::StatusOr<Connection> Connect(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Client client, MakeClient(options));
  ABSL_ASSIGN_OR_RETURN(const v1::ListDevicesResponse node, client.ListDevices());
  const bool several = !options.site.empty() || options.profiles.size() > 1 ||
                       (options.profiles.size() == 1 && options.profiles[0] == kAllDevices);
  ABSL_ASSIGN_OR_RETURN(
      DeviceSelection selection,
      SelectDevices(node, options.device.empty() && several ? kAllDevices : options.device));
  return Connection{client, std::move(selection)};
}

bool NamesGpus(const Options& options) {
  return !options.profiles.empty() || !options.server.empty() || !options.device.empty() ||
         !options.site.empty();
}

ScanOptions ScanOptionsOf(const Options& options, Progress& progress) {
  ScanOptions scan;
  scan.check.mutable_ignore()->Assign(options.ignore.begin(), options.ignore.end());
  scan.check.mutable_ignore_kernels()->Assign(options.ignore_kernels.begin(),
                                              options.ignore_kernels.end());
  scan.check.mutable_require()->Assign(options.require.begin(), options.require.end());
  scan.check.set_strict(options.strict);
  scan.check.set_processor(options.processor);
  scan.check.set_runtime(options.runtime);
  scan.check.mutable_environment()->Assign(options.environment.begin(), options.environment.end());
  scan.pull = options.pull;
  scan.cancelled = &InterruptGuard::interrupted;
  scan.cache = options.cache;
  if (scan.cache.folder.empty()) scan.cache.folder = DefaultLayerCacheFolder();
  if (options.no_cache) scan.cache.folder.clear();
  scan.on_progress = [&progress](const ScanProgress& now) {
    progress.Update([&] {
      return absl::StrCat("Reading: ", Counted(now.files, "file"), ", ",
                          Counted(now.images, "image"), ", ", now.name);
    });
  };
  return scan;
}

absl::StatusOr<Workload> ReadInput(const Options& options) {
  const bool has_path = !options.paths.empty() && !options.paths[0].empty();
  if (has_path != options.batch.empty()) {
    return absl::InvalidArgumentError(
        "give either a path (a module, a library, a package or a folder) or --batch FILE");
  }
  Progress progress;
  const ScanOptions scan = ScanOptionsOf(options, progress);
  if (!options.batch.empty()) {
    if (scan.check.ByteSizeLong() == 0) return ReadBatchFile(options.batch, options.launch);
    return absl::InvalidArgumentError(
        "--ignore, --ignore-kernel, --require, --strict, --processor, --runtime and --env need a "
        "path");
  }
  const InterruptGuard guard(options.paths);
  return options.paths.size() == 1 ? ReadWorkload(options.paths[0], options.launch, scan)
                                   : ReadFacts(options.paths, options.launch, scan);
}

PodPlacer::ImageReader ImageReaderOf(const Options& options) {
  return [&options](const std::string& reference) {
    Options input = options;
    input.paths = {reference};
    return ReadInput(input);
  };
}

void PrintWarnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) {
    PrintToStderr(absl::StrCat("Warning: ", Printable(warning), ".\n"));
  }
}

void PrintNotes(const v1::Workload& workload, bool to_stderr) {
  const std::vector<std::string> notes(workload.notes().begin(), workload.notes().end());
  (to_stderr ? PrintToStderr : Print)(NotesText(notes));
}

int ExitStatus(v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT || decision == v1::DECISION_UNSPECIFIED) return 0;
  return decision == v1::DECISION_REJECT ? 1 : 3;
}

}  // namespace launchgate::cli
