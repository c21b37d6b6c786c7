#pragma once

#include <sys/types.h>

#include <span>

#include "lib/base/file.h"

namespace launchgate {

// Like recv(), but also stores in `fd` a descriptor that comes with the bytes.
ssize_t ReceiveWithFd(int socket, std::span<char> buffer, int flags, Fd* fd);

}  // namespace launchgate
