#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lib/base/file.h"
#include "lib/workload/scan/budget.h"

namespace launchgate {

// The bytes of a file on disk, or of a stream such as an archive's member. A stream is either read
// once from start to end, or copied into a temporary file with no name as far as it is asked for.
// It is for one thread, but others may read from fd() what ReadAt has reached.
class Input {
 public:
  // Gives a stream's next bytes, and none at its end. They are valid until the next call.
  using Pull = std::function<absl::StatusOr<std::string_view>()>;

  static absl::StatusOr<std::shared_ptr<Input>> Open(const std::string& path, Budget& budget);
  // `pull` is not called once the input has been read to its end, or has been given up.
  static absl::StatusOr<std::shared_ptr<Input>> FromStream(Pull pull, std::optional<uint64_t> size,
                                                           Budget& budget);

  // The first kHeadBytes or more, or all if there are fewer.
  std::string_view head() const { return head_; }
  bool is_stream() const { return pull_ != nullptr; }
  // Whether any of a stream has been copied.
  bool has_file() const { return fd_.valid(); }
  int fd() const { return fd_.get(); }

  // Fewer than `size` bytes come back only at the end.
  absl::StatusOr<std::string> ReadAt(uint64_t offset, uint64_t size);
  // Makes all of it readable through fd().
  absl::StatusOr<uint64_t> Size();

  // For reading once, in place of the two above: as Pull.
  absl::StatusOr<std::string_view> Next();
  // Passes over the rest of a stream, so that its source reaches its checksum. Call it last.
  absl::Status Drain();

 private:
  explicit Input(Budget& budget) : budget_(budget) {}

  absl::Status CopyUpTo(uint64_t end);
  absl::Status MakeTemporaryFile();

  Budget& budget_;
  Pull pull_;
  std::string head_;
  // What the stream gave beyond the head.
  std::string_view after_head_;
  bool head_given_ = false;
  bool ended_ = false;
  // Of a file on disk: how much Next has given, and the last of that.
  uint64_t given_ = 0;
  std::string chunk_;
  std::optional<uint64_t> declared_size_;
  Fd fd_;
  // How many bytes fd_ has.
  uint64_t size_ = 0;
};

}  // namespace launchgate
