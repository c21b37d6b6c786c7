#include "lib/workload/scan/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/arithmetic.h"
#include "lib/base/pipe_reader.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/file_kind.h"

namespace launchgate {
namespace {

// A member of up to this size is copied to memory, so that most scans need no disk.
constexpr uint64_t kLargestInMemory = 1 << 20;
constexpr size_t kFileChunkBytes = 256 << 10;

Input::Pull PullFromPipe(Fd pipe, Budget& budget) {
  const auto reader =
      std::make_shared<PipeReader>(std::move(pipe), [&budget] { return budget.status(); });
  return [reader, &budget] {
    absl::StatusOr<std::string_view> bytes = reader->Next();
    budget.AddInput(bytes.value_or("").size());
    return bytes;
  };
}

}  // namespace

absl::StatusOr<std::shared_ptr<Input>> Input::Open(const std::string& path, Budget& budget) {
  Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!fd.valid() || fstat(fd.get(), &status) != 0)
    return absl::ErrnoToStatus(errno, "cannot open");
  if (S_ISFIFO(status.st_mode)) {
    return FromStream(PullFromPipe(std::move(fd), budget), std::nullopt, budget);
  }
  if (!S_ISREG(status.st_mode)) return absl::InvalidArgumentError("it is no file, folder or pipe");
  std::shared_ptr<Input> input(new Input(budget));
  ABSL_ASSIGN_OR_RETURN(input->head_, launchgate::ReadAt(fd.get(), 0, kHeadBytes));
  input->fd_ = std::move(fd);
  input->size_ = status.st_size;
  input->ended_ = true;
  budget.AddInput(input->size_);
  return input;
}

absl::StatusOr<std::shared_ptr<Input>> Input::FromStream(Pull pull, std::optional<uint64_t> size,
                                                         Budget& budget) {
  std::shared_ptr<Input> input(new Input(budget));
  while (input->head_.size() < kHeadBytes && !input->ended_) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, pull());
    const size_t taken = std::min(bytes.size(), kHeadBytes - input->head_.size());
    input->head_.append(bytes.substr(0, taken));
    input->after_head_ = bytes.substr(taken);
    input->ended_ = bytes.empty();
  }
  input->pull_ = std::move(pull);
  input->declared_size_ = size;
  return input;
}

absl::StatusOr<std::string_view> Input::Next() {
  if (!std::exchange(head_given_, true)) {
    given_ = head_.size();
    return head_;
  }
  if (!is_stream()) {
    ABSL_ASSIGN_OR_RETURN(chunk_, ReadAt(given_, kFileChunkBytes));
    given_ += chunk_.size();
    return chunk_;
  }
  if (!after_head_.empty()) return std::exchange(after_head_, {});
  if (ended_) return std::string_view();
  ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, pull_());
  ended_ = bytes.empty();
  return bytes;
}

absl::Status Input::Drain() {
  for (;;) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, Next());
    if (bytes.empty()) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(budget_.Expand(bytes.size()));
  }
}

absl::Status Input::MakeTemporaryFile() {
  const std::string folder = TemporaryFolder();
  if (std::string name = folder + "/launchgate-XXXXXX";
      declared_size_.value_or(UINT64_MAX) > kLargestInMemory) {
    fd_ = Fd(mkostemp(name.data(), O_CLOEXEC));
    if (fd_.valid()) unlink(name.c_str());
  } else {
    fd_ = Fd(memfd_create("launchgate", MFD_CLOEXEC));
  }
  if (fd_.valid()) return absl::OkStatus();
  return budget_.End(
      absl::ErrnoToStatus(errno, absl::StrCat("cannot make a file in ", folder, " ($TMPDIR)")));
}

absl::Status Input::CopyUpTo(uint64_t end) {
  if (!is_stream()) return absl::OkStatus();
  if (!fd_.valid()) {
    ABSL_RETURN_IF_ERROR(MakeTemporaryFile());
  }
  const uint64_t most = budget_.limits().member_bytes;
  while (size_ < end) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, Next());
    if (bytes.empty()) break;
    size_ += bytes.size();
    if (std::max(size_, declared_size_.value_or(0)) > most) {
      return budget_.EndAtLimit(absl::StrCat("an archive's member has over ", HumanBytes(most)));
    }
    ABSL_RETURN_IF_ERROR(budget_.Expand(bytes.size()));
    if (const absl::Status written = WriteAll(fd_.get(), bytes); !written.ok()) {
      return budget_.End(WithPrefix("a temporary file in $TMPDIR", written));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Input::ReadAt(uint64_t offset, uint64_t size) {
  ABSL_RETURN_IF_ERROR(CopyUpTo(SaturatingSum(offset, size)));
  if (offset >= size_) return std::string();
  return launchgate::ReadAt(fd_.get(), offset, std::min(size, size_ - offset));
}

absl::StatusOr<uint64_t> Input::Size() {
  ABSL_RETURN_IF_ERROR(CopyUpTo(UINT64_MAX));
  return size_;
}

}  // namespace launchgate
