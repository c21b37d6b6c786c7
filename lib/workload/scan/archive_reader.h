// libarchive's reading of a zip, tar or ar archive, or of a compressed file as one member. The
// reader writes nothing.
#pragma once

#include <clocale>
#include <optional>
#include <string>

#include "lib/module/file_kind.h"
#include "lib/workload/scan/input.h"
#include "lib/workload/scan/member_source.h"

struct archive;

namespace launchgate {

// Use a reader on the thread that made it, though another may call Read. Damage is DATA_LOSS.
class ArchiveReader : public MemberSource {
 public:
  // `input` must outlive the reader.
  ArchiveReader(Input& input, FileKind kind);
  ArchiveReader(const ArchiveReader&) = delete;
  ~ArchiveReader() override;

  absl::StatusOr<std::optional<ArchiveMember>> Next() override;
  absl::StatusOr<std::string_view> Read() override;
  const absl::Status& status() const override { return status_; }
  bool is_sequential() const override { return !input_bytes_.has_value(); }

  // After a tar archive's last member: whether zeros follow, and nothing else. This reads the rest.
  absl::StatusOr<bool> EndsWithZeros(Budget& budget);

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
  // The size and last chunk of an input that is read by offset.
  std::optional<uint64_t> input_bytes_;
  std::string chunk_;
  // The bytes that libarchive was last given, and where in the input they end.
  std::string_view last_given_;
  uint64_t position_ = 0;
  // Progress in the current member. A sparse file's next block may lie beyond the bytes given.
  uint64_t given_ = 0;
  uint64_t block_offset_ = 0;
  std::string_view block_;
  bool member_ended_ = false;
};

}  // namespace launchgate
