#include "lib/workload/scan/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <filesystem>

#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr uint64_t kChunkBytes = 128 << 10;

// libarchive gives names in the thread's character set, and none at all where it cannot.
locale_t Utf8Locale() {
  static const locale_t kLocale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return kLocale;
}

std::string_view Text(const char* text) {
  return absl::NullSafeStringView(text).substr(0, kLongestMemberName);
}

std::string MemberName(const char* stored) {
  const std::string name =
      (std::filesystem::path("/") / Text(stored)).lexically_normal().relative_path();
  return std::string(absl::StripSuffix(name, "/"));
}

}  // namespace

ArchiveReader::ArchiveReader(Input& input, FileKind kind)
    : input_(input), kind_(kind), outer_locale_(uselocale(Utf8Locale())) {
  status_.Update(Open());
}

ArchiveReader::~ArchiveReader() {
  archive_read_free(archive_);
  uselocale(outer_locale_);
}

absl::Status ArchiveReader::Open() {
  archive_ = archive_read_new();
  if (kind_ == FileKind::kZip) {
    // Only its directory, at the end, tells a whole zip from one that is cut short.
    archive_read_support_format_zip_seekable(archive_);
  } else if (kind_ == FileKind::kAr) {
    archive_read_support_format_ar(archive_);
  } else if (kind_ == FileKind::kTar) {
    archive_read_support_format_tar(archive_);
  } else {
    for (const auto support :
         {archive_read_support_filter_zstd, archive_read_support_filter_xz,
          archive_read_support_filter_bzip2, archive_read_support_filter_lz4,
          archive_read_support_format_raw, archive_read_support_format_empty}) {
      support(archive_);
    }
  }
  archive_read_set_callback_data(archive_, this);
  archive_read_set_read_callback(archive_, [](archive*, void* self, const void** bytes) {
    return static_cast<la_ssize_t>(static_cast<ArchiveReader*>(self)->ReadInput(bytes));
  });
  if (kind_ == FileKind::kZip || !input_.is_stream()) {
    ABSL_ASSIGN_OR_RETURN(input_bytes_, input_.Size());
    archive_read_set_seek_callback(archive_, [](archive*, void* self, la_int64_t to, int whence) {
      return static_cast<ArchiveReader*>(self)->Seek(to, whence);
    });
    archive_read_set_skip_callback(archive_, [](archive*, void* self, la_int64_t bytes) {
      auto* reader = static_cast<ArchiveReader*>(self);
      const auto from = static_cast<int64_t>(reader->position_);
      return reader->Seek(bytes, SEEK_CUR) - from;
    });
  }
  if (archive_read_open1(archive_) == ARCHIVE_OK) return absl::OkStatus();
  if (kind_ != FileKind::kZip) return Fail();
  return absl::DataLossError("the zip archive is cut short or damaged: it has no directory");
}

int64_t ArchiveReader::ReadInput(const void** bytes) {
  absl::StatusOr<std::string_view> next;
  if (!input_bytes_.has_value()) {
    next = input_.Next();
  } else if (absl::StatusOr<std::string> chunk = input_.ReadAt(position_, kChunkBytes);
             chunk.ok()) {
    chunk_ = *std::move(chunk);
    next = chunk_;
  } else {
    next = chunk.status();
  }
  status_.Update(next.status());
  if (!next.ok()) return ARCHIVE_FATAL;
  last_given_ = *next;
  position_ += next->size();
  *bytes = next->data();
  return static_cast<int64_t>(next->size());
}

int64_t ArchiveReader::Seek(int64_t offset, int whence) {
  const auto size = static_cast<int64_t>(*input_bytes_);
  int64_t from = whence == SEEK_END ? size : 0;
  if (whence == SEEK_CUR) from = static_cast<int64_t>(position_);
  position_ = from + std::clamp(offset, -from, size - from);
  return static_cast<int64_t>(position_);
}

absl::Status ArchiveReader::Fail() {
  if (archive_errno(archive_) == ENOMEM) {
    status_.Update(absl::ResourceExhaustedError("out of memory"));
  }
  status_.Update(
      absl::DataLossError(absl::StrCat("the archive is cut short or damaged: ",
                                       Printable(Text(archive_error_string(archive_)), 200))));
  return status_;
}

absl::StatusOr<std::optional<ArchiveMember>> ArchiveReader::Next() {
  ABSL_RETURN_IF_ERROR(status_);
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(archive_, &entry);
  if (result == ARCHIVE_EOF && status_.ok()) return std::nullopt;
  // A warning is about a name's encoding, or an attribute that is not used here.
  if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return Fail();
  if (kind_ == FileKind::kCompressed && archive_filter_count(archive_) == 1) {
    return absl::DataLossError("the compressed file is cut short or damaged");
  }
  given_ = block_offset_ = 0;
  block_ = {};
  member_ended_ = false;
  ArchiveMember member{.name = MemberName(archive_entry_pathname(entry))};
  if (archive_entry_size_is_set(entry) != 0) member.size = archive_entry_size(entry);
  if (archive_entry_hardlink(entry) != nullptr) {
    member.type = ArchiveMember::Type::kHardLink;
    member.target = MemberName(archive_entry_hardlink(entry));
  } else if (archive_entry_filetype(entry) == AE_IFLNK) {
    member.type = ArchiveMember::Type::kSymbolicLink;
    member.target = Text(archive_entry_symlink(entry));
  } else if (archive_entry_filetype(entry) == AE_IFDIR) {
    member.type = ArchiveMember::Type::kFolder;
  } else if (archive_entry_filetype(entry) == AE_IFREG || kind_ == FileKind::kAr) {
    member.type = ArchiveMember::Type::kFile;
  }
  return member;
}

absl::StatusOr<std::string_view> ArchiveReader::Read() {
  static constexpr std::array<char, 1 << 16> kZeros{};
  ABSL_RETURN_IF_ERROR(status_);
  while (given_ >= block_offset_ && block_.empty() && !member_ended_) {
    const void* bytes = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int result = archive_read_data_block(archive_, &bytes, &size, &offset);
    if (result != ARCHIVE_OK && result != ARCHIVE_EOF) return Fail();
    member_ended_ = result == ARCHIVE_EOF;
    if (!member_ended_) block_ = {static_cast<const char*>(bytes), size};
    block_offset_ = std::max<la_int64_t>(offset, 0);
  }
  std::string_view next(kZeros.data(), std::min<uint64_t>(kZeros.size(), block_offset_ - given_));
  if (given_ >= block_offset_) next = std::exchange(block_, {});
  given_ += next.size();
  return next;
}

absl::StatusOr<bool> ArchiveReader::EndsWithZeros(Budget& budget) {
  const int64_t consumed = archive_filter_bytes(archive_, 0);
  if (consumed == archive_read_header_position(archive_)) return false;
  last_given_.remove_prefix(last_given_.size() -
                            std::min<uint64_t>(position_ - consumed, last_given_.size()));
  for (const void* bytes = nullptr;
       last_given_.find_first_not_of('\0') == std::string_view::npos;) {
    const int64_t size = ReadInput(&bytes);
    ABSL_RETURN_IF_ERROR(status_);
    if (size == 0) return true;
    ABSL_RETURN_IF_ERROR(budget.Expand(size));
  }
  return false;
}

}  // namespace launchgate
