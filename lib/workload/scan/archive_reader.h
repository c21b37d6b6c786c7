// libarchive's reading of a zip, tar or ar archive, or of one compressed file. It writes nothing.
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

  // With no "./" or "/" in front and no "/" behind.
  std::string name;
  Type type = Type::kSpecial;
  // A hard link's is a member's name, and a symbolic link's is relative to its own folder.
  std::string target;
  std::optional<uint64_t> size;
};

// For the thread that makes it, though another may call Read meanwhile. Damage is DATA_LOSS.
class ArchiveReader {
 public:
  // `input` must outlive this.
  ArchiveReader(Input& input, FileKind kind);
  ArchiveReader(const ArchiveReader&) = delete;
  ~ArchiveReader();

  // Absent after the last.
  absl::StatusOr<std::optional<ArchiveMember>> Next();
  // The next bytes of the current member, as Input::Pull gives them.
  absl::StatusOr<std::string_view> Read();

  // The first failure, which every later call gives again.
  const absl::Status& status() const { return status_; }

  // Once Next has been called: whether this is one compressed file and no archive.
  bool is_single_file() const;
  // Whether passing over a member still means unpacking it.
  bool is_sequential() const;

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
  // Of an input that is read by offset.
  std::optional<uint64_t> input_bytes_;
  uint64_t position_ = 0;
  std::string chunk_;
  // Of the current member. A sparse file's next block may lie beyond what has been given.
  uint64_t given_ = 0;
  uint64_t block_offset_ = 0;
  std::string_view block_;
  bool member_ended_ = false;
};

}  // namespace launchgate
