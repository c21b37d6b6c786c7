#include "lib/worker/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <future>
#include <thread>

#include "lib/api/errors.h"
#include "lib/base/argv.h"
#include "lib/base/mutex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/worker/frames.h"

namespace launchgate {
namespace {

constexpr uint64_t kMaxReplyBytes = 256 << 20;

// The thread that starts every child. A child's parent-death signal fires when the *thread* that
// started it ends, and this one never does.
class SpawnThread {
 public:
  static int Run(std::function<int()> work) {
    static SpawnThread* const kThread = new SpawnThread;
    return kThread->Post(std::move(work)).get();
  }

 private:
  SpawnThread() {
    std::thread([this] {
      for (;;) Take()();
    }).detach();
  }

  std::future<int> Post(std::function<int()> work) {
    const MutexLock lock(mutex_);
    task_added_.notify_one();
    return tasks_.emplace_back(std::move(work)).get_future();
  }

  std::packaged_task<int()> Take() {
    const MutexLock lock(mutex_);
    while (tasks_.empty()) task_added_.wait(mutex_);
    std::packaged_task<int()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  Mutex mutex_;
  CondVar task_added_;
  std::deque<std::packaged_task<int()>> tasks_ ABSL_GUARDED_BY(mutex_);
};

std::vector<std::string> ChildEnvironment(const std::string& uuid) {
  // The JIT's disk cache would keep module bytes, and a hit in it gives no log. A context that
  // launches nothing needs only one work queue.
  std::vector<std::string> variables = {"CUDA_CACHE_DISABLE=1", "CUDA_MODULE_LOADING=LAZY",
                                        "CUDA_DEVICE_MAX_CONNECTIONS=1"};
  if (!uuid.empty()) variables.push_back("CUDA_VISIBLE_DEVICES=" + uuid);
  const size_t own = variables.size();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    const auto sets_name = [&](const std::string& set) { return set.starts_with(name); };
    if (name != "CUDA_FORCE_PTX_JIT=" && name != "CUDA_DISABLE_PTX_JIT=" &&
        std::ranges::none_of(std::span(variables).first(own), sets_name)) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

// Returns an errno. The child has its own process group, and no descriptor but its socket: what a
// compiler prints can quote a module, and must not reach the log.
int Spawn(std::vector<std::string> arguments, std::vector<std::string> environment, int socket,
          pid_t* pid) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  for (int fd = 0; fd < kWorkerSocket; ++fd) {
    posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerSocket + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(pid, arguments[0].c_str(), &files, &attributes,
                                MakeArgv(arguments).data(), MakeArgv(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

absl::Status ErrorOf(const worker::v1::Reply& reply) {
  absl::Status status(static_cast<absl::StatusCode>(reply.code()), reply.error());
  return reply.has_details() ? WithDetails(std::move(status), reply.details()) : status;
}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(const std::string& program,
                                                                    const std::string& role,
                                                                    const std::string& uuid) {
  ProcessGroup group{.role = role, .uuid = uuid};
  ABSL_RETURN_IF_ERROR(CheckNoneStuckFor(group));
  absl::StatusOr<SocketPair> ends = MakeSocketPair("a worker's socket");
  if (!ends.ok()) return OverloadedError(ends.status().message());
  const int error = SpawnThread::Run([&] {
    return Spawn({program, role}, ChildEnvironment(uuid), ends->far.get(), &group.leader);
  });
  if (error != 0) return StartError(error, absl::StrCat("cannot start ", Printable(program)));
  return std::unique_ptr<WorkerProcess>(new WorkerProcess(std::move(group), std::move(ends->near)));
}

bool WorkerProcess::alive() const { return group_.leader != 0 && !IsReadable(socket_.get(), 0); }

int WorkerProcess::Kill() {
  if (group_.leader == 0) return 0;
  const int status = KillGroup(group_);
  group_.leader = 0;
  return status;
}

absl::StatusOr<worker::v1::Reply> WorkerProcess::Call(const worker::v1::Request& request,
                                                      std::string_view module,
                                                      const WorkerBounds& bounds) {
  const Clock::time_point deadline = After(bounds.timeout);
  const auto watchdog = [&] {
    if (bounds.cancelled && bounds.cancelled())
      return absl::CancelledError("the worker was stopped");
    if (Clock::now() > deadline) {
      return absl::DeadlineExceededError(absl::StrCat(
          "the worker timed out after ", bounds.timeout.count(), " s (", bounds.timeout_flag, ")"));
    }
    if (ResidentBytes(group_.leader) > bounds.max_resident_bytes) {
      return WithLimit(absl::ResourceExhaustedError(absl::StrCat(
                           "the worker took more than ", bounds.max_resident_bytes,
                           " bytes of memory (", FlagOf(v1::LIMIT_WORKER_MEMORY_BYTES), ")")),
                       v1::LIMIT_WORKER_MEMORY_BYTES, bounds.max_resident_bytes);
    }
    return absl::OkStatus();
  };
  worker::v1::Reply reply;
  absl::Status exchange = [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(SendFrame(socket_.get(), request.SerializeAsString(), watchdog));
    ABSL_RETURN_IF_ERROR(SendFrame(socket_.get(), module, watchdog));
    ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                          ReceiveFrame(socket_.get(), kMaxReplyBytes, watchdog));
    return reply.ParseFromString(bytes) ? absl::OkStatus() : absl::AbortedError("");
  }();
  if (!exchange.ok()) {
    const int status = Kill();
    if (!absl::IsAborted(exchange)) return exchange;
    return absl::AbortedError(
        absl::StrCat("the worker crashed (", WIFSIGNALED(status) ? "signal " : "exit status ",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), ")"));
  }
  if (reply.code() != 0 && !reply.cannot_judge()) return ErrorOf(reply);
  return reply;
}

}  // namespace launchgate
