// libarchive's reading of a zip, tar or ar archive, or of a compressed file as one member. The
// reader writes nothing.
#pragma once

#include <clocale>
#include <optional>
#include <string>

#include "lib/module/file_kind.h"
#include "lib/workload/scan/input.h"

struct archive;

namespace launchgate {

struct ArchiveMember {
  enum class Type : uint8_t { kFile, kFolder, kHardLink, kSymbolicLink, kSpecial };

  // The member's path, with no "./" or "/" in front and no "/" behind.
  std::string name;
  Type type = Type::kSpecial;
  // A hard link's target is a member's name; a symbolic link's is relative to its own folder.
  std::string target;
  std::optional<uint64_t> size;
};

// Use a reader on the thread that made it, though another may call Read. Damage is DATA_LOSS.
class ArchiveReader {
 public:
  // `input` must outlive the reader.
  ArchiveReader(Input& input, FileKind kind);
  ArchiveReader(const ArchiveReader&) = delete;
  ~ArchiveReader();

  // Moves to the next member. Returns nullopt after the last.
  absl::StatusOr<std::optional<ArchiveMember>> Next();
  // The next bytes of the current member, as Input::Pull gives them.
  absl::StatusOr<std::string_view> Read();

  // The first failure, which every later call gives again.
  const absl::Status& status() const { return status_; }

  // Whether passing over a member still means unpacking it.
  bool is_sequential() const { return !input_bytes_.has_value(); }
  // After the last member: whether a tar archive stops with no block of zeros.
  bool lacks_end() const;

 private:
  absl::Status Open();
  absl::Status Fail();
  int64_t ReadInput(const void** bytes);
  int64_t Seek(int64_t offset, int whence);

  Input& input_;
  const FileKind kind_;
  const locale_t outer_locale_;
  archive* archive_ = nullptr;
  absl::Status status_;
  // The size, position and last chunk of an input that is read by offset.
  std::optional<uint64_t> input_bytes_;
  uint64_t position_ = 0;
  std::string chunk_;
  // Progress in the current member. A sparse file's next block may lie beyond the bytes given.
  uint64_t given_ = 0;
  uint64_t block_offset_ = 0;
  std::string_view block_;
  bool member_ended_ = false;
};

}  // namespace launchgate
