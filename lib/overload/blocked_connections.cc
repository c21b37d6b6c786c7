#include "lib/overload/blocked_connections.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "lib/base/file.h"

namespace launchgate {
namespace {

// Each takes a descriptor meanwhile. The rest are left for the next time.
constexpr size_t kMostAtOnce = 64;

bool IsBlockedConnection(int fd, std::span<const std::string> socket_paths) {
  // An accepted socket has the listener's address. The last byte stays 0.
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  pollfd writable{fd, POLLOUT, 0};
  return getsockname(fd, generic, &size) == 0 && address.sun_family == AF_UNIX &&
         absl::c_linear_search(socket_paths, address.sun_path) &&
         getpeername(fd, generic, &size) == 0 && poll(&writable, 1, 0) == 0;
}

}  // namespace

int CloseBlockedConnections(std::span<const std::string> socket_paths, Seconds patience) {
  std::vector<int> numbers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    int fd = -1;
    if (absl::SimpleAtoi(entry.path().filename().string(), &fd) && numbers.size() < kMostAtOnce &&
        IsBlockedConnection(fd, socket_paths)) {
      numbers.push_back(fd);
    }
  }
  // Copies are checked and shut down, since gRPC may close a descriptor and use its number again.
  std::vector<Fd> copies;
  std::vector<pollfd> blocked;
  for (const int fd : numbers) {
    const int copy = copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, 0)).get();
    if (IsBlockedConnection(copy, socket_paths)) blocked.push_back({copy, POLLOUT, 0});
  }
  for (const Clock::time_point end = After(patience); !blocked.empty() && Clock::now() < end;) {
    poll(blocked.data(), blocked.size(), static_cast<int>(kCancelCheckInterval.count()));
    std::erase_if(blocked, [](const pollfd& socket) { return socket.revents != 0; });
  }
  for (const pollfd& socket : blocked) shutdown(socket.fd, SHUT_RDWR);
  return static_cast<int>(blocked.size());
}

}  // namespace launchgate
