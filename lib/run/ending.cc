#include "lib/run/ending.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace launchgate {
namespace {

constexpr size_t kMostFailedProcesses = 16;

// People, schedulers and limits send these. A job that fails by itself exits, aborts or crashes.
bool IsSentFromOutside(int signal) {
  constexpr std::array kSignals = {SIGHUP,  SIGINT,  SIGQUIT, SIGKILL,
                                   SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
  return std::ranges::count(kSignals, signal) != 0;
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? absl::StrCat("SIG", name) : absl::StrCat("signal ", signal);
}

bool WasStoppedAfter(const Call& failure, const JobExit& exit) {
  const Clock::time_point failed(std::chrono::nanoseconds(failure.record.moment.nanoseconds));
  return IsSentFromOutside(exit.signal()) || (exit.stop_signal != 0 && exit.stop_time > failed);
}

}  // namespace

void EndingJudge::Add(ProcessEnd end) {
  if (end.launches != 0) newest_launcher_ = std::max(newest_launcher_, end.connection);
  if (!end.failure.has_value()) return;
  const trace::Record& record = end.failure->record;
  // The runtime keeps a launch's error until the job asks, which PyTorch does after its next
  // launch.
  const uint64_t launches_to_notice = end.failure->through_runtime ? 1 : 0;
  if (record.event != trace::Event::kFault &&
      end.launches > record.moment.launches + launches_to_notice) {
    return;
  }
  if (failed_.size() == kMostFailedProcesses) failed_.pop_front();
  failed_.push_back(std::move(end));
}

bool EndingJudge::JobWentOnAfter(const ProcessEnd& end) const {
  // Frameworks hide the GPUs from their helper processes on purpose.
  const bool is_helper = end.failure->diagnosis != nullptr &&
                         end.failure->diagnosis->problem() == v1::PROBLEM_HIDDEN_DEVICES;
  return newest_launcher_ > (is_helper ? 0 : end.newest_connection_at_end);
}

void EndingJudge::Judge(const JobExit& exit, Ledger* ledger, v1::RunReport* report) const {
  if (exit.status() == 0) return report->set_ending(v1::ENDING_SUCCEEDED);
  const bool was_killed = IsSentFromOutside(exit.signal());
  const int signal = was_killed || exit.stop_signal == 0 ? exit.signal() : exit.stop_signal;
  if (signal != 0) report->set_signal(SignalName(signal));
  report->set_ending(IsSentFromOutside(signal) ? v1::ENDING_STOPPED : v1::ENDING_UNEXPLAINED);
  for (const ProcessEnd& end : failed_) {
    // A process can do no more on its GPU after a fault, so a job that is then stopped was stuck.
    const bool is_fault = end.failure->record.event == trace::Event::kFault;
    if (JobWentOnAfter(end) || (!is_fault && WasStoppedAfter(*end.failure, exit))) continue;
    ledger->MarkFatal(*end.failure);
    report->set_ending(v1::ENDING_EXPLAINED);
  }
}

}  // namespace launchgate
