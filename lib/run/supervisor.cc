#include "lib/run/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "absl/time/time.h"
#include "lib/base/argv.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/run/signal_relay.h"
#include "lib/trace/records.h"

namespace launchgate {
namespace {

// The exit statuses that shells and `env` use.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

// Once a signal asks for a stop: how long the monitor may take after the job's end, and how long
// its last output may take.
constexpr Seconds kMonitorTimeAfterStop{10};
constexpr Seconds kOutputTimeAfterStop{1};

template <typename Value>
void SendValue(const Fd& socket, const Value& value) {
  send(socket.get(), &value, sizeof value, MSG_NOSIGNAL);
}

template <typename Value>
std::optional<Value> ReceiveValue(const Fd& socket) {
  Value value{};
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket.get(), &value, sizeof value, MSG_WAITALL));
  return size == sizeof value ? std::optional(value) : std::nullopt;
}

// Listens on an abstract socket, which needs no disk and leaves nothing behind. Linux picks `name`.
absl::StatusOr<Fd> Listen(std::string* name) {
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener.get(), generic, sizeof address.sun_family) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 || getsockname(listener.get(), generic, &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make the tracer's socket");
  }
  *name = address.sun_path + 1;
  return listener;
}

absl::StatusOr<std::string> FindTracer() {
  std::string path =
      (ProgramFolder() / "../libexec/launchgate" / trace::kTracerFile).lexically_normal();
  ABSL_RETURN_IF_ERROR(WithPrefix("the tracer is missing", OpenToRead(path).status()));
  if (path.find_first_of(":;") == std::string::npos) return path;
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot preload ", path, ": move launchgate to a path with no colon or semicolon"));
}

void Prepend(const char* variable, std::string value) {
  const std::string_view before = absl::NullSafeStringView(std::getenv(variable));
  if (!before.empty()) absl::StrAppend(&value, ":", before);
  setenv(variable, value.c_str(), 1);
}

// The signal settings that this process inherited, which the job must inherit unchanged.
struct InheritedSignals {
  sigset_t mask;
  sighandler_t on_child;
};

// Execs `command` with the tracer preloaded. If that fails, sends errno on `errors` and exits.
[[noreturn]] void BecomeJob(std::vector<std::string> command, const std::string& tracer,
                            const std::string& socket_name, const InheritedSignals& signals,
                            const Fd& errors) {
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. The folder has no other library.
  const bool has_space = tracer.find(' ') != std::string::npos;
  if (has_space) Prepend("LD_LIBRARY_PATH", std::filesystem::path(tracer).parent_path());
  Prepend("LD_PRELOAD", has_space ? trace::kTracerFile : tracer);
  // A program built with ASan would otherwise refuse to start behind a preloaded library.
  Prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  setenv(trace::kSocketVariable, socket_name.c_str(), 1);
  signal(SIGCHLD, signals.on_child);
  sigprocmask(SIG_SETMASK, &signals.mask, nullptr);
  execvp(command[0].c_str(), MakeArgv(command).data());
  const int error = errno;
  SendValue(errors, error);
  _exit(error == ENOENT ? kNotFound : kCannotExecute);
}

// Whoever writes to the job's standard input must see it closed when the job closes it.
void ReleaseStandardInput() {
  const Fd null(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(null.get(), STDIN_FILENO);
}

// Opens /dev/null on each closed standard stream, so that no socket takes its number. The job still
// finds the stream closed, through O_CLOEXEC.
void HoldStandardStreams() {
  int fd = 0;
  do {
    fd = open("/dev/null", O_RDWR | O_CLOEXEC);
  } while (fd >= 0 && fd <= STDERR_FILENO);
  close(fd);
}

// Forks the witness (signal_relay.h). Call this before the job starts and can signal its group.
void StartWitness(SocketPair* socket) {
  if (fork() == 0) {
    RenameProcess("lg-witness");
    dup2(socket->far.get(), STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    Witness(Fd(STDIN_FILENO));
    _exit(0);
  }
  socket->far = Fd();
}

// Waits for one of `signals`. Returns nullopt at the deadline, if there is one.
std::optional<siginfo_t> NextSignal(const sigset_t& signals,
                                    std::optional<Clock::time_point> deadline) {
  for (siginfo_t signal{};;) {
    const timespec left = absl::ToTimespec(absl::FromChrono(
        std::max(deadline.value_or(Clock::now()) - Clock::now(), Clock::duration())));
    if (sigtimedwait(&signals, &signal, deadline.has_value() ? &left : nullptr) > 0) return signal;
    if (errno == EAGAIN) return std::nullopt;
  }
}

// Relays signals until the job and the monitor have ended. As PID 1, it also reaps orphans.
JobEnd Wait(pid_t job, pid_t monitor, const Fd& witness, const Fd& job_ended) {
  const sigset_t signals = RelayedSignals();
  JobExit exit;
  absl::Status problem;
  std::optional<Clock::time_point> deadline;
  while (job > 0 || monitor > 0) {
    const std::optional<siginfo_t> signal = NextSignal(signals, deadline);
    if (!signal.has_value()) break;
    const int number = signal->si_signo;
    if (job > 0 && IsStopRequest(number)) {
      exit.stop_signal = number;
      exit.stop_time = Clock::now();
    }
    if (job > 0 && number != SIGCHLD) Relay(*signal, job, witness);
    if (job == 0 && WouldEndProcess(number) && !deadline.has_value()) {
      deadline = After(kMonitorTimeAfterStop);
    }
    int status = 0;
    for (pid_t ended = 0; number == SIGCHLD && (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == job) {
        job = 0;
        exit.wait_status = status;
        SendValue(job_ended, exit);
      } else if (ended == monitor) {
        monitor = 0;
        if (status != 0) {
          problem = absl::AbortedError("the monitor ended early, and the job ran on untraced");
        }
      }
    }
    // ExitSoonAfterStop waits for this shutdown.
    if (job == 0 && (exit.stop_signal != 0 || deadline.has_value())) {
      shutdown(job_ended.get(), SHUT_WR);
    }
  }
  return {exit.wait_status, problem};
}

}  // namespace

int JobExit::status() const {
  return WIFSIGNALED(wait_status) ? kSignalBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int JobExit::signal() const {
  return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : SignalOfStatus(status());
}

int SignalOfStatus(int status) {
  // The other signals seldom end a job, so such a status is likelier the job's own.
  const int signal = status - kSignalBase;
  return (signal > 0 && signal <= SIGTERM) || signal == SIGXCPU ? signal : 0;
}

std::optional<JobExit> ReadJobExit(const Fd& job_ended) { return ReceiveValue<JobExit>(job_ended); }

void ExitSoonAfterStop(Fd job_ended) {
  std::thread([socket = std::move(job_ended)] {
    ReceiveValue<char>(socket);
    std::this_thread::sleep_for(kOutputTimeAfterStop);
    _exit(0);
  }).detach();
}

absl::StatusOr<JobEnd> Supervise(std::vector<std::string> command,
                                 absl::FunctionRef<void(MonitorLink)> monitor) {
  HoldStandardStreams();
  std::string socket_name;
  ABSL_ASSIGN_OR_RETURN(const std::string tracer, FindTracer());
  ABSL_ASSIGN_OR_RETURN(Fd listener, Listen(&socket_name));
  ABSL_ASSIGN_OR_RETURN(SocketPair errors, MakeSocketPair("a socket"));
  ABSL_ASSIGN_OR_RETURN(SocketPair witness, MakeSocketPair("a socket"));
  ABSL_ASSIGN_OR_RETURN(SocketPair job_ended, MakeSocketPair("a socket"));
  const sigset_t relayed = RelayedSignals();
  InheritedSignals inherited{.on_child = signal(SIGCHLD, SIG_DFL)};
  sigprocmask(SIG_BLOCK, &relayed, &inherited.mask);
  StartWitness(&witness);

  const pid_t job = fork();
  if (job < 0) return absl::ErrnoToStatus(errno, "cannot start the job");
  if (job == 0) BecomeJob(std::move(command), tracer, socket_name, inherited, errors.far);
  errors.far = Fd();
  if (const std::optional<int> error = ReceiveValue<int>(errors.near)) {
    JobEnd end{.problem = absl::ErrnoToStatus(*error, "cannot run " + Printable(command[0], 200))};
    waitpid(job, &end.wait_status, 0);
    AllowStopRequests();
    return end;
  }
  ReleaseStandardInput();
  const pid_t watcher = fork();
  if (watcher == 0) {
    witness.near = Fd();
    job_ended.near = Fd();
    RenameProcess("lg-monitor");
    signal(SIGTTOU, SIG_IGN);
    monitor({std::move(listener), std::move(job_ended.far), job});
    _exit(0);
  }
  const absl::Status forked =
      absl::ErrnoToStatus(watcher < 0 ? errno : 0, "cannot start the monitor");
  // In its own process group, the monitor survives a SIGKILL of the job's group and can still save.
  if (watcher > 0) setpgid(watcher, watcher);
  // Only the monitor keeps the listener, so that if it dies a tracer is refused, not kept waiting.
  listener = Fd();
  job_ended.far = Fd();
  JobEnd end = Wait(job, watcher, witness.near, job_ended.near);
  end.problem.Update(forked);
  if (!end.problem.ok()) AllowStopRequests();
  return end;
}

void ExitLike(int wait_status) {
  if (!WIFSIGNALED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  // The job's core dump must not be overwritten.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  // A container's first process cannot signal itself.
  _exit(kSignalBase + number);
}

}  // namespace launchgate
