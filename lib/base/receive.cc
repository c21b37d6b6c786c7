#include "lib/base/receive.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace launchgate {

ssize_t ReceiveWithFd(int socket, std::span<char> buffer, int flags, Fd* fd) {
  iovec piece{buffer.data(), buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &piece,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t size = recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&header) : nullptr;
  if (int received = -1; rights != nullptr && rights->cmsg_len == CMSG_LEN(sizeof received)) {
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
    *fd = Fd(received);
  }
  return size;
}

}  // namespace launchgate
