#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace launchgate {

// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Two connected sockets: one for this process, and one for a child.
struct SocketPair {
  Fd near;
  Fd far;
};

// `what` names the pair in an error, as in "cannot make a worker's socket".
absl::StatusOr<SocketPair> MakeSocketPair(std::string_view what, int type = SOCK_STREAM);

absl::StatusOr<Fd> OpenToRead(const std::filesystem::path& path);

inline constexpr uint64_t kMostFileBytes = uint64_t{1} << 31;

// Reads to the end, which also works for pipes and /proc.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     uint64_t max_bytes = kMostFileBytes);
// Reads to the end, and passes each piece to `check`. An error from `check` ends the reading.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t max_bytes,
                                     absl::FunctionRef<absl::Status(std::string_view)> check);

// One of the numbers between spaces in a file of /proc or /sys; 0 for "max", -1 or no such file.
uint64_t ReadNumber(const std::filesystem::path& path, size_t index = 0);

// A process's resident memory; 0 if it has ended.
uint64_t ResidentBytes(pid_t pid);

// Raises this process's limit on open files as far as it may, and returns the limit.
uint64_t RaiseDescriptorLimit();

// Fewer than `size` bytes come back only at the end of the file.
absl::StatusOr<std::string> ReadAt(int fd, uint64_t offset, uint64_t size);
// Fills `buffer` from `offset`, as far as the file goes. Returns how many bytes it got.
absl::StatusOr<size_t> ReadInto(int fd, uint64_t offset, std::span<char> buffer);

absl::Status WriteAll(int fd, std::string_view bytes);

// Writes a dot-file beside `path` and renames it, so that no reader sees half of it.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view bytes);

// Writes to a path that a user named. A link is followed, and a pipe or a device is not replaced.
absl::Status WriteOutputFile(const std::filesystem::path& path, std::string_view bytes);

// Whether WriteOutputFile is likely to succeed. Nothing is written.
absl::Status CheckOutputFile(const std::filesystem::path& path);

// $TMPDIR, or /tmp.
std::filesystem::path TemporaryFolder();

// The folder of the running executable.
std::filesystem::path ProgramFolder();

// Where an installation has the programs and libraries that only launchgate runs.
inline std::filesystem::path HelperFolder() { return ProgramFolder() / "../libexec/launchgate"; }

// Looks in `first_folder`, on PATH, and in `last_folder`; either may be empty. Empty if not found.
std::string FindProgram(std::string_view name, const std::filesystem::path& first_folder,
                        std::string_view last_folder = "");

}  // namespace launchgate
