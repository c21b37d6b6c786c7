#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/file.h"

namespace launchgate {

// The right to a Unix socket's path, and to the administrators' socket beside it. gRPC removes
// whatever socket it finds at a path, so that of a live daemon has to be protected first.
class SocketClaim {
 public:
  static absl::StatusOr<std::unique_ptr<SocketClaim>> Make(const std::string& path);
  // Removes the sockets and the lock file.
  ~SocketClaim();

  const std::string& path() const { return path_; }
  std::string admin_path() const;

  // Once the socket exists. An empty group leaves it as it is.
  absl::Status Share(mode_t mode, const std::string& group) const;

 private:
  SocketClaim(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::string path_;
  const Fd lock_;
};

}  // namespace launchgate
