#include "lib/base/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"

namespace launchgate {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<SocketPair> MakeSocketPair(std::string_view what, int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot make ", what));
  }
  return SocketPair{Fd(ends[0]), Fd(ends[1])};
}

absl::StatusOr<Fd> OpenToRead(const std::filesystem::path& path) {
  Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", path.string()));
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t max_bytes,
                                     absl::FunctionRef<absl::Status(std::string_view)> check) {
  ABSL_ASSIGN_OR_RETURN(const Fd fd, OpenToRead(path));
  std::string bytes;
  std::array<char, 65536> chunk;
  while (bytes.size() <= max_bytes) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd.get(), chunk.data(), chunk.size()));
    if (got < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path.string()));
    if (got == 0) return bytes;
    ABSL_RETURN_IF_ERROR(check(std::string_view(chunk.data(), got)));
    bytes.append(chunk.data(), got);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(path.string(), " is larger than ", max_bytes, " bytes"));
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t max_bytes) {
  return ReadFile(path, max_bytes, [](std::string_view) { return absl::OkStatus(); });
}

uint64_t ReadNumber(const std::filesystem::path& path, size_t index) {
  const std::vector<std::string> fields = absl::StrSplit(ReadFile(path).value_or(""), ' ');
  uint64_t value = 0;
  return index < fields.size() && absl::SimpleAtoi(fields[index], &value) ? value : 0;
}

absl::StatusOr<size_t> ReadInto(int fd, uint64_t offset, std::span<char> buffer) {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(fd, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done)));
    if (got < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (got == 0) break;
    done += got;
  }
  return done;
}

uint64_t ResidentBytes(pid_t pid) {
  return ReadNumber(absl::StrCat("/proc/", pid, "/statm"), 1) * getpagesize();
}

uint64_t RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

absl::StatusOr<std::string> ReadAt(int fd, uint64_t offset, uint64_t size) {
  std::string bytes(size, '\0');
  ABSL_ASSIGN_OR_RETURN(const size_t done, ReadInto(fd, offset, bytes));
  bytes.resize(done);
  return bytes;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (put < 0) return absl::ErrnoToStatus(errno, "cannot write");
    bytes.remove_prefix(put);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view bytes) {
  const auto draft = path.parent_path() / absl::StrCat(".", path.filename().string(), ".new");
  const Fd fd(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644));
  absl::Status status =
      fd.valid() ? WriteAll(fd.get(), bytes) : absl::ErrnoToStatus(errno, "cannot write");
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) {
    status = absl::ErrnoToStatus(errno, "cannot replace");
  }
  if (!status.ok()) unlink(draft.c_str());
  return WithPrefix(path.string(), status);
}

absl::Status WriteOutputFile(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {
    const Fd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return WithPrefix(path.string(), fd.valid() ? WriteAll(fd.get(), bytes)
                                                : absl::ErrnoToStatus(errno, "cannot write"));
  }
  return ReplaceFile(std::filesystem::is_symlink(path, ignored)
                         ? std::filesystem::weakly_canonical(path, ignored)
                         : path,
                     bytes);
}

absl::Status CheckOutputFile(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(fs::absolute(path, ignored), ignored).parent_path();
  int error = fs::is_directory(path, ignored) ? EISDIR : 0;
  if (access((fs::is_other(path, ignored) ? path : folder / ".").c_str(), W_OK) != 0) error = errno;
  return WithPrefix(path.string(), absl::ErrnoToStatus(error, "cannot write"));
}

std::filesystem::path TemporaryFolder() {
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable != '\0' ? variable : "/tmp";
}

std::filesystem::path ProgramFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::string FindProgram(std::string_view name, const std::filesystem::path& first_folder,
                        std::string_view last_folder) {
  std::vector<std::string> folders =
      absl::StrSplit(absl::NullSafeStringView(std::getenv("PATH")), ':', absl::SkipEmpty());
  if (!first_folder.empty()) folders.insert(folders.begin(), first_folder.string());
  if (!last_folder.empty()) folders.emplace_back(last_folder);
  for (const std::string& folder : folders) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (access(path.c_str(), X_OK) == 0)
      return std::filesystem::absolute(path, ignored).lexically_normal();
  }
  return "";
}

}  // namespace launchgate
