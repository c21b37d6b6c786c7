#include "lib/run/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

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

void SendNumber(const Fd& socket, int number) {
  send(socket.get(), &number, sizeof number, MSG_NOSIGNAL);
}

std::optional<int> ReceiveNumber(const Fd& socket) {
  int number = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket.get(), &number, sizeof number, MSG_WAITALL));
  return size == sizeof number ? std::optional(number) : std::nullopt;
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
  SendNumber(errors, error);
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

// Relays signals until the job and the monitor have ended. As PID 1, it also reaps orphans.
JobEnd Wait(pid_t job, pid_t monitor, const Fd& witness, const Fd& job_ended) {
  const sigset_t signals = RelayedSignals();
  JobEnd end;
  while (job > 0 || monitor > 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&signals, &signal) < 0) continue;
    if (signal.si_signo != SIGCHLD) {
      if (job > 0) Relay(signal, job, witness);
      continue;
    }
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == job) {
        job = 0;
        end.wait_status = status;
        SendNumber(job_ended,
                   WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status));
      } else if (ended == monitor) {
        monitor = 0;
        if (status != 0) {
          end.problem = absl::AbortedError("the monitor ended early, and the job ran on untraced");
        }
      }
    }
  }
  return end;
}

}  // namespace

std::optional<int> ReadExitStatus(const Fd& job_ended) { return ReceiveNumber(job_ended); }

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
  if (const std::optional<int> error = ReceiveNumber(errors.near)) {
    JobEnd end{.problem = absl::ErrnoToStatus(*error, "cannot run " + Printable(command[0], 200))};
    waitpid(job, &end.wait_status, 0);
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
