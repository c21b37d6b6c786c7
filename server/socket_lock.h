#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/file.h"

namespace launchgate {

// Locks a Unix socket's path, and that of the administrators' socket beside it. gRPC removes any
// socket that it finds at a path, so without this a second daemon would take over the first one's.
class SocketLock {
 public:
  static absl::StatusOr<std::unique_ptr<SocketLock>> Acquire(const std::string& path);
  // Removes the sockets and the lock file.
  ~SocketLock();

  std::string admin_path() const;

  // Sets the mode and the group of the socket, which must exist. An empty `group` changes none.
  absl::Status SetPermissions(mode_t mode, const std::string& group) const;

 private:
  SocketLock(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::string path_;
  const Fd lock_;
};

}  // namespace launchgate
