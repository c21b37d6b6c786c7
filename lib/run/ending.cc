#include "lib/run/ending.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace launchgate {
namespace {

constexpr size_t kMostFailedProcesses = 16;
// A job that runs on for longer after a signal such as SIGTERM was not stopped by that signal.
constexpr std::chrono::minutes kLongestShutdown(10);

// Whether a job that this signal killed was stopped by a person, a scheduler or a limit. A job that
// fails by itself exits, aborts or crashes.
bool IsSentFromOutside(int signal) {
  constexpr std::array kSignals = {SIGHUP,  SIGINT,  SIGQUIT, SIGKILL,
                                   SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
  return std::ranges::count(kSignals, signal) != 0;
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? absl::StrCat("SIG", name) : absl::StrCat("signal ", signal);
}

// Whether a signal from outside, rather than the process's failure, ended the process.
bool WasStopped(const ProcessEnd& end, const JobExit& exit, int stop_signal) {
  // A launcher may kill its whole group once one of its processes has failed.
  const bool failed_by_itself = end.exit_status.value_or(0) != 0 &&
                                SignalOfStatus(*end.exit_status) == 0 &&
                                (stop_signal == 0 || end.time < exit.stop_time);
  if (failed_by_itself) return false;
  return IsSentFromOutside(exit.signal()) ||
         (stop_signal != 0 && TimeOf(end.failure->record.moment.nanoseconds) < exit.stop_time);
}

// Whether the error tells only that something else went wrong before.
bool IsFollowOn(const Call& call) {
  if (call.diagnosis != nullptr) return call.diagnosis->problem() == v1::PROBLEM_OTHER;
  const CUresult error = call.record.result;
  return error == CUDA_ERROR_NOT_INITIALIZED || error == CUDA_ERROR_INVALID_CONTEXT ||
         error == CUDA_ERROR_INVALID_HANDLE;
}

bool IsFault(const Call& call) { return call.record.event == trace::Event::kFault; }

// Whether the job may have done without this process's use of a GPU.
bool MayBeHelper(const ProcessEnd& end) {
  const auto& diagnosis = end.failure->diagnosis;
  const v1::Problem problem = diagnosis != nullptr ? diagnosis->problem() : v1::PROBLEM_UNSPECIFIED;
  // Frameworks hide the GPUs from their helper processes, or fork helpers that need none.
  return end.exit_status == 0 || problem == v1::PROBLEM_HIDDEN_DEVICES ||
         (problem == v1::PROBLEM_FORKED && !end.exit_status.has_value());
}

}  // namespace

void ProcessEnd::NoteFailure(Call call) {
  if (failure.has_value()) {
    const trace::Moment& known = failure->record.moment;
    const trace::Moment& moment = call.record.moment;
    if (IsFault(*failure) || moment.nanoseconds < known.nanoseconds ||
        (IsFollowOn(call) && moment.launches == known.launches)) {
      return;
    }
  }
  failure = std::move(call);
}

void ProcessEnd::ForgetLackOfMemory() {
  if (failure.has_value() && failure->record.event == trace::Event::kOutOfMemory) failure.reset();
}

void EndingJudge::Add(ProcessEnd end) {
  if (end.launches != 0) {
    last_launcher_end_ = std::max(last_launcher_end_, end.time);
    if (end.exit_status != 0)
      newest_failed_launcher_ = std::max(newest_failed_launcher_, end.connection);
  }
  if (!end.failure.has_value()) return;
  // The runtime keeps a launch's error until the job asks, which PyTorch does after its next
  // launch.
  const uint64_t launches_to_notice = end.failure->through_runtime ? 1 : 0;
  if (!IsFault(*end.failure) &&
      end.launches > end.failure->record.moment.launches + launches_to_notice) {
    return;
  }
  failed_.push_back(std::move(end));
  if (failed_.size() <= kMostFailedProcesses) return;
  const auto helper = std::ranges::find_if(failed_, MayBeHelper);
  failed_.erase(helper != failed_.end() ? helper : failed_.begin());
}

bool EndingJudge::JobWentOnAfter(const ProcessEnd& end) const {
  return (MayBeHelper(end) &&
          last_launcher_end_ > TimeOf(end.failure->record.moment.nanoseconds)) ||
         newest_failed_launcher_ > end.newest_connection_at_end;
}

void EndingJudge::Judge(const JobExit& exit, Ledger* ledger, v1::RunReport* report) const {
  if (exit.status() == 0) return report->set_ending(v1::ENDING_SUCCEEDED);
  const int stop_signal = Clock::now() - exit.stop_time < kLongestShutdown ? exit.stop_signal : 0;
  const int signal = exit.signal() != 0 ? exit.signal() : stop_signal;
  if (signal != 0) report->set_signal(SignalName(signal));
  report->set_ending(IsSentFromOutside(signal) ? v1::ENDING_STOPPED : v1::ENDING_UNEXPLAINED);
  for (const ProcessEnd& end : failed_) {
    // A process can do no more on its GPU after a fault, so a job that is then stopped was stuck.
    if (JobWentOnAfter(end) || (!IsFault(*end.failure) && WasStopped(end, exit, stop_signal)))
      continue;
    ledger->MarkFatal(*end.failure);
    report->set_ending(v1::ENDING_EXPLAINED);
  }
}

}  // namespace launchgate
