#include "lib/run/monitor.h"

#include <csignal>
#include <filesystem>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/run/possible_causes.h"
#include "lib/run/traced_process.h"

namespace launchgate {
namespace {

// The pause between searches for untraced processes grows from kFirstPause to kLongestPause.
constexpr Seconds kFirstPause{0.05};
constexpr Seconds kLongestPause{2};
constexpr size_t kMostUntracedPrograms = 5;

class Monitor {
 public:
  Monitor(pid_t job, const MonitorOptions& options)
      : job_(job), options_(options), ledger_(options.listeners) {}

  void Follow(Receiver& receiver) {
    Seconds pause = kFirstPause;
    Clock::time_point next_search = After(pause);
    bool has_work = false;
    while (!receiver.done()) {
      if (std::optional<Message> message = receiver.Take(has_work ? Clock::now() : next_search)) {
        Take(*std::move(message));
        has_work = options_.makes_recording;
      } else if (has_work) {
        has_work = ReadAhead();
      }
      if (Clock::now() < next_search) continue;
      FindUntraced(job_);
      pause = std::min(pause * 1.25, kLongestPause);
      next_search = After(pause);
    }
    for (auto& [pid, process] : disconnected_) FinishProcess(process);
  }

  MonitorResult Finish(const std::optional<JobExit>& exit) {
    if (!exit.has_value()) ledger_.AddGap("launchgate was killed before the job ended");
    for (const std::string& program : untraced_programs_) {
      ledger_.AddGap(absl::StrCat(program, " loaded the CUDA driver without the tracer"));
    }
    MonitorResult result;
    v1::RunReport& report = result.report;
    if (exit.has_value()) {
      report.set_exit_status(exit->status());
      endings_.Judge(*exit, &ledger_, &report);
    }
    ledger_.WriteTo(&report);
    AddPossibleCauses(ledger_, last_setup_, &report);
    FindRisks(ledger_, &report);
    report.set_visibility(!report.gaps().empty()    ? v1::VISIBILITY_PARTIAL
                          : report.processes() == 0 ? v1::VISIBILITY_NO_CUDA
                                                    : v1::VISIBILITY_FULL);
    if (options_.makes_recording) result.recording = MakeRecording(ledger_);
    return result;
  }

 private:
  void Take(Message message) {
    const auto [entry, is_new] =
        processes_.try_emplace(message.connection, ledger_, message.pid, message.connection);
    if (is_new) traced_.insert(message.pid);
    newest_connection_ = std::max(newest_connection_, message.connection);
    if (!message.is_last) return entry->second.Take(std::move(message));
    entry->second.Disconnect(newest_connection_);
    traced_.erase(message.pid);
    if (auto before_exec = disconnected_.extract(message.pid)) {
      FinishProcess(before_exec.mapped());
    }
    std::erase_if(disconnected_, [&](auto& other) {
      const bool has_ended = kill(other.first, 0) != 0 && errno == ESRCH;
      if (has_ended) FinishProcess(other.second);
      return has_ended;
    });
    disconnected_.emplace(message.pid, std::move(entry->second));
    processes_.erase(entry);
  }

  void FinishProcess(TracedProcess& process) {
    endings_.Add(process.Finish());
    if (!process.setup().libcuda_file.empty()) last_setup_ = process.setup();
  }

  // Reads one more image that the recording will need, so that little is left for the job's end.
  // Returns false if there is none.
  bool ReadAhead() {
    for (; kernels_read_ < ledger_.kernels().size(); ++kernels_read_) {
      const Code* code = ledger_.kernels()[kernels_read_]->code.get();
      if (code != nullptr && code->ReadNextImage()) return true;
    }
    return false;
  }

  // Looks among `pid` and its descendants for processes that use the driver without the tracer, as
  // after `env -i`. A process that comes and goes between two searches is missed.
  void FindUntraced(pid_t pid) {
    namespace fs = std::filesystem;
    const fs::path process = fs::path("/proc") / std::to_string(pid);
    if (!traced_.contains(pid) && untraced_programs_.size() < kMostUntracedPrograms) {
      const std::string maps = ReadFile(process / "maps").value_or("");
      if (absl::StrContains(maps, "/libcuda.so") && !absl::StrContains(maps, trace::kTracerFile)) {
        const std::string name = ReadFile(process / "comm").value_or("a process");
        untraced_programs_.insert(Printable(absl::StripAsciiWhitespace(name)));
      }
    }
    std::error_code gone;
    for (fs::directory_iterator thread(process / "task", gone), end; !gone && thread != end;
         thread.increment(gone)) {
      std::istringstream children(ReadFile(thread->path() / "children").value_or(""));
      for (pid_t child = 0; children >> child;) FindUntraced(child);
    }
  }

  const pid_t job_;
  const MonitorOptions& options_;
  Ledger ledger_;
  // The connected processes, whose memory maps FindUntraced need not read.
  std::set<pid_t> traced_;
  std::set<std::string> untraced_programs_;
  // The connected processes, keyed by Message::connection.
  std::map<uint64_t, TracedProcess> processes_;
  // Keyed by pid. A process that closes its socket still counts launches, so it is kept until exit.
  std::map<pid_t, TracedProcess> disconnected_;
  uint64_t newest_connection_ = 0;
  EndingJudge endings_;
  // Of the last process to end that had a libcuda.
  ProcessSetup last_setup_;
  size_t kernels_read_ = 0;
};

}  // namespace

MonitorResult MonitorJob(MonitorLink& link, const MonitorOptions& options) {
  // The monitor holds two descriptors for each traced process, and one for each library.
  RaiseDescriptorLimit();
  Monitor monitor(link.job, options);
  Receiver receiver(std::move(link.listener), link.job_ended);
  monitor.Follow(receiver);
  return monitor.Finish(ReadJobExit(link.job_ended));
}

}  // namespace launchgate
