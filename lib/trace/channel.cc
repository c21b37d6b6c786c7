#include "lib/trace/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace launchgate::trace {
namespace {

constexpr timeval kLongestWait{.tv_sec = 3};

}  // namespace

void Channel::ReadEnvironment() {
  const char* name = std::getenv(kSocketVariable);
  if (name == nullptr || address_.sun_family == AF_UNIX) return;
  address_.sun_family = AF_UNIX;
  std::strncpy(address_.sun_path + 1, name, sizeof address_.sun_path - 2);
}

bool Channel::Connect() {
  ReadEnvironment();
  if (address_.sun_family != AF_UNIX) return false;
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // The socket must not take the number of a standard stream that the job has closed.
  socket_ = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(made);
  struct stat status{};
  if (fstat(socket_, &status) != 0) return false;
  inode_ = status.st_ino;
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &kLongestWait, sizeof kLongestWait);
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + std::strlen(address_.sun_path + 1);
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  // Check the peer's user: once the monitor has gone, any user can bind its socket's name.
  return TEMP_FAILURE_RETRY(connect(socket_, reinterpret_cast<sockaddr*>(&address_), size)) == 0 &&
         getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0);
}

// A job may close every descriptor, and then get the same number for a file of its own.
bool Channel::OwnsSocket() const {
  struct stat status{};
  return fstat(socket_, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode_;
}

bool Channel::SendAll(std::string_view bytes, int fd) const {
  static constexpr std::array<char, 4096> kZeros{};
  bool readable = true;
  while (!bytes.empty()) {
    iovec piece{const_cast<char*>(readable ? bytes.data() : kZeros.data()),
                readable ? bytes.size() : std::min(bytes.size(), kZeros.size())};
    msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
    if (fd >= 0) {
      message.msg_control = control.data();
      message.msg_controllen = control.size();
      *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
    }
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket_, &message, MSG_NOSIGNAL));
    if (sent > 0) {
      bytes.remove_prefix(sent);
      fd = -1;
    } else if (errno == EFAULT && readable) {
      readable = false;
    } else {
      return false;
    }
  }
  return true;
}

bool Channel::Send(Record record, Tail tail, int fd) {
  if (closed()) return false;
  for (const std::string_view piece : tail) record.tail_bytes += piece.size();
  if ((socket_ < 0 ? Connect() : OwnsSocket()) &&
      SendAll({reinterpret_cast<const char*>(&record), sizeof record}, fd) &&
      std::ranges::all_of(tail, [this](std::string_view piece) { return SendAll(piece, -1); })) {
    return true;
  }
  closed_ = true;
  return false;
}

void Channel::Forget() {
  if (OwnsSocket()) close(socket_);
  socket_ = -1;
}

}  // namespace launchgate::trace
