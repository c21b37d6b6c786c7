#include <thread>

#include "client/call_reporter.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/common.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/run_failure.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/run/monitor.h"

namespace launchgate::cli {
namespace {

// The job's end waits for the daemon no longer than this, unless --timeout says so.
constexpr std::chrono::seconds kReportTimeout(2);

std::string Complaint(std::string_view about, const absl::Status& status) {
  return status.ok() ? "" : absl::StrCat("launchgate: ", about, Printable(status.message()), "\n");
}

// Prints in order without holding up the caller, since standard error can block. The ledger bounds
// how many texts there are.
class BackgroundPrinter {
 public:
  void Print(std::string text) {
    last_ = std::jthread([before = std::move(last_), text = std::move(text)]() mutable {
      if (before.joinable()) before.join();
      PrintToStderr(text);
    });
  }

 private:
  std::jthread last_;
};

// A mistake must show now, and not when the job has run for hours.
absl::Status CheckRunUsage(const Options& options) {
  if (!options.profiles.empty() || !options.device.empty() || options.json) {
    return absl::InvalidArgumentError(
        "run takes no --profile, --device or --json: it judges on the job's own GPUs, and "
        "--report FILE writes JSON");
  }
  for (const std::string& path : {options.save, options.report}) {
    if (path == "-") return absl::InvalidArgumentError("--save and --report take a file");
    if (!path.empty()) {
      ABSL_RETURN_IF_ERROR(CheckOutputFile(path));
    }
  }
  if (!options.save.empty() && options.save == options.report) {
    return absl::InvalidArgumentError("--save and --report name one file");
  }
  return absl::OkStatus();
}

void Monitor(Options options, MonitorLink link) {
  std::optional<CallReporter> reporter;
  if (!options.server.empty()) {
    if (!options.timeout_seconds.has_value()) options.client.timeout = kReportTimeout;
    reporter.emplace(MakeClient(options));
  }
  BackgroundPrinter printer;
  const Ledger::Listeners listeners{
      .explain = [&](const v1::TracedCall& call) { printer.Print(FailureNotice(call)); },
      .log =
          [&](const v1::TracedCall& call) {
            if (reporter.has_value()) reporter->Add(call);
          }};
  const MonitorResult result = MonitorJob(link, {listeners, !options.save.empty()});
  const absl::Status saved = options.save.empty()    ? absl::OkStatus()
                             : result.recording.ok() ? SaveWorkload(*result.recording, options.save)
                                                     : result.recording.status();
  const absl::Status reported = options.report.empty()
                                    ? absl::OkStatus()
                                    : WriteOutputFile(options.report, ToJson(result.report) + "\n");
  printer.Print(RunSummaryText(result.report, options.verbose) +
                Complaint("nothing was saved: ", saved) +
                Complaint("no report was written: ", reported));
  if (reporter.has_value()) {
    printer.Print(Complaint("the daemon was not told all: ", reporter->Finish()));
  }
  ExitSoonAfterStop(std::move(link.job_ended));
}

}  // namespace

absl::StatusOr<int> RunJob(const Options& options) {
  ABSL_RETURN_IF_ERROR(CheckRunUsage(options));
  ABSL_ASSIGN_OR_RETURN(const JobEnd end, Supervise(options.command, [&](MonitorLink link) {
                          Monitor(options, std::move(link));
                        }));
  PrintToStderr(Complaint("", end.problem));
  ExitLike(end.wait_status);
}

}  // namespace launchgate::cli
