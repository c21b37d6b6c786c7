#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/check_page.h"
#include "client/cli/render/json.h"
#include "launchgate/check_workload.h"
#include "lib/base/file.h"
#include "lib/base/status.h"

namespace launchgate::cli {
namespace {

constexpr std::string_view kStandardOutput = "-";

absl::Status CheckUsage(const Options& options) {
  if (options.json + (options.markdown == kStandardOutput) + (options.junit == kStandardOutput) >
      1) {
    return absl::InvalidArgumentError("only one of --json, --markdown and --junit can be printed");
  }
  if (options.compile && !NamesGpus(options)) {
    return absl::InvalidArgumentError(
        "--compile needs GPUs: name some with --profile, --site or --server");
  }
  if ((options.only_named || !options.accept.empty()) && options.baseline.empty()) {
    return absl::InvalidArgumentError("--only-named and --accept need --baseline");
  }
  if (options.only_named && !NamesGpus(options) && options.launch.driver_cuda_version().empty()) {
    return absl::InvalidArgumentError(
        "--only-named needs GPUs or a driver: give --profile, --site, --server or "
        "--driver-cuda-version");
  }
  if (options.save == kStandardOutput) return absl::InvalidArgumentError("--save takes a file");
  if (!options.save.empty() && !options.launch.kernel().empty()) {
    return absl::InvalidArgumentError("--save writes every kernel: leave out --kernel");
  }
  for (const std::string& output : {options.save, options.markdown, options.junit}) {
    for (const std::string& path : options.paths) {
      if (std::error_code missing; std::filesystem::equivalent(output, path, missing)) {
        return absl::InvalidArgumentError(output + " is one of the inputs, and would be lost");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Output(const std::string& file, const std::string& text) {
  if (file != kStandardOutput) return WriteOutputFile(file, text);
  Print(text);
  return absl::OkStatus();
}

absl::Status PrintReport(const Options& options, const v1::CheckReport& report,
                         const std::vector<v1::Device>& devices) {
  const CheckPage page = MakeCheckPage(report, devices, options.verbose);
  if (options.markdown != kStandardOutput && options.junit != kStandardOutput) {
    Print(options.json ? JsonLine(report) : PageText(page));
  }
  if (!options.markdown.empty()) {
    ABSL_RETURN_IF_ERROR(Output(options.markdown, PageMarkdown(page)));
  }
  if (options.junit.empty()) return absl::OkStatus();
  return Output(options.junit, JunitXml(report, devices, options.verbose));
}

}  // namespace

absl::StatusOr<int> RunCheck(const Options& options) {
  ABSL_RETURN_IF_ERROR(CheckUsage(options));
  Progress progress;
  ScanOptions scan = ScanOptionsOf(options, progress);
  scan.all_platforms = !options.save.empty() || !options.baseline.empty();
  CheckSettings settings{.baseline_name = options.baseline,
                         .only_named = options.only_named,
                         .accept = options.accept};
  if (options.verbose) settings.most_titles = SIZE_MAX;
  std::optional<Connection> gpus;
  if (NamesGpus(options)) {
    ABSL_ASSIGN_OR_RETURN(gpus, Connect(options));
    settings.devices = gpus->selection;
    settings.backend = &gpus->client;
    scan.devices = gpus->selection.devices;
    if (options.compile) scan.compiler = settings.backend;
  }
  const auto read = [&](const std::vector<std::string>& paths) -> absl::StatusOr<Workload> {
    const InterruptGuard guard(paths);
    ABSL_ASSIGN_OR_RETURN(Workload workload, ReadFacts(paths, options.launch, scan));
    if (gpus.has_value()) {
      ABSL_RETURN_IF_ERROR(AddCompilerFacts(gpus->client, gpus->selection, &workload));
    }
    return workload;
  };
  absl::StatusOr<Workload> baseline;
  if (!options.baseline.empty()) {
    baseline = read({options.baseline});
    ABSL_RETURN_IF_ERROR(WithPrefix("--baseline", baseline.status()));
    settings.baseline = &baseline->description;
  }
  absl::StatusOr<Workload> scanned = read(options.paths);
  progress.Wipe();
  if (options.json && FoundNoGpuCode(scanned.status()))
    Print(JsonLine(ReportOfNoGpuCode(scanned.status())));
  ABSL_ASSIGN_OR_RETURN(const Workload workload, std::move(scanned));
  settings.options = workload.check;
  ABSL_ASSIGN_OR_RETURN(const v1::CheckReport report,
                        CheckWorkload(workload.description, settings));
  ABSL_RETURN_IF_ERROR(PrintReport(options, report, settings.devices.devices));
  if (!options.save.empty()) {
    ABSL_RETURN_IF_ERROR(SaveWorkload(workload.description, options.save));
  }
  return ExitStatus(report.decision());
}

}  // namespace launchgate::cli
