#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "absl/log/log.h"
#include "lib/base/address.h"
#include "lib/base/fatal_errors.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/node_labels.h"
#include "server/rpc_server.h"

namespace launchgate {
namespace {

// The time that workers get to end, after the requests' own deadline.
constexpr Seconds kWorkerExitGrace{3};

absl::Status Run(const ServerOptions& options, const sigset_t& stop_signals) {
  // The sockets are locked first, so that a second daemon ends before it takes any GPU memory.
  std::vector<std::unique_ptr<SocketLock>> sockets;
  for (const std::string& address : options.listen) {
    if (const std::optional<std::string> path = UnixPath(address)) {
      ABSL_ASSIGN_OR_RETURN(sockets.emplace_back(), SocketLock::Acquire(*path));
    }
  }
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Admission> admission, Admission::Start(options.core));
  RpcStats rpcs;
  OverloadManager overload(
      {options.max_call_memory_bytes, options.core.cache_bytes, options.upload_timeout});
  absl::StatusOr<std::shared_ptr<void>> metrics = nullptr;
  if (options.metrics_listen != "off")
    metrics = ServeMetrics(options.metrics_listen, *admission, overload, rpcs);
  if (!metrics.ok()) {
    if (options.metrics_required) return metrics.status();
    LOG(ERROR) << metrics.status().message() << " Going on without metrics.";
  }
  ABSL_ASSIGN_OR_RETURN(const auto server,
                        RpcServer::Start(options, sockets, *admission, overload, rpcs));
  NodeLabelFile labels(options.nfd_file);
  const auto refresh_labels = [&] {
    return options.nfd_file.empty() ? absl::OkStatus()
                                    : labels.Refresh(*admission->registry().snapshot());
  };
  ABSL_RETURN_IF_ERROR(refresh_labels());
  LOG(INFO) << "ready";

  const timespec tick{.tv_sec = 1};
  for (uint64_t ticks = 1; sigtimedwait(&stop_signals, nullptr, &tick) < 0; ++ticks) {
    server->Maintain();
    admission->registry().CheckPtxas();
    admission->registry().DropStaleReadings();
    if (const absl::Status status = refresh_labels(); !status.ok()) {
      LOG_EVERY_N_SEC(ERROR, 60) << status.message();
    }
    // Returns the memory that a burst of large modules left free to the system.
    if (ticks % 5 == 0) malloc_trim(0);
  }
  // Neither a GPU that hangs nor a log that nobody reads may hold up the end. The workers die with
  // this process.
  std::thread([limit = options.shutdown + kWorkerExitGrace] {
    std::this_thread::sleep_for(limit);
    _exit(0);
  }).detach();
  LOG(INFO) << "stopping";
  return absl::OkStatus();
}

}  // namespace
}  // namespace launchgate

int main(int argc, char** argv) {
  launchgate::ServerOptions options;
  if (const std::optional<int> status = launchgate::ParseFlags(argc, argv, &options))
    return *status;

  // A standard stream that was closed would be the next file opened, and get the log's lines.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  sigprocmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // With glibc's defaults, eight arenas a CPU and a threshold that rises, fragmentation makes the
  // resident size creep for hours.
  mallopt(M_ARENA_MAX, std::min(launchgate::UsableCpus(), 4));
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  launchgate::ExitOnFatalErrors("launchgated", 1);
  launchgate::StartLog();

  const absl::Status status = launchgate::Run(options, stop_signals);
  if (!status.ok()) LOG(ERROR) << launchgate::Printable(status.message());
  return status.ok() ? 0 : 1;
}
