#include "lib/module/embedded_data.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "lib/base/arithmetic.h"
#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/bytes.h"
#include "lib/module/ptx.h"

namespace launchgate {
namespace {

constexpr uint64_t kSearchChunkBytes = 128 << 10;
// Room for an ELF header, or for the first two directives of PTX.
constexpr size_t kLookAheadBytes = 256;
// Far above any real file's. It bounds the work for a crafted one.
constexpr size_t kMostBareImages = 100'000;

// Gets a match's offset in the file, its needle's index, and the bytes from the match on.
using OnMatch = absl::FunctionRef<void(uint64_t offset, size_t needle, std::string_view ahead)>;

// Matches come in order for each needle, but not across needles.
absl::Status SearchRange(int fd, FileRange range, std::initializer_list<std::string_view> needles,
                         OnMatch on_match) {
  std::string buffer(std::min(range.bytes, kSearchChunkBytes + kLookAheadBytes), '\0');
  for (uint64_t done = 0; done < range.bytes; done += kSearchChunkBytes) {
    ABSL_ASSIGN_OR_RETURN(
        const size_t size,
        ReadInto(fd, range.offset + done,
                 std::span(buffer).first(std::min<uint64_t>(buffer.size(), range.bytes - done))));
    if (size == 0) break;
    const std::string_view chunk(buffer.data(), size);
    for (const std::string_view& needle : needles) {
      for (size_t at = 0; at < size; ++at) {
        const void* match = memmem(&chunk[at], size - at, needle.data(), needle.size());
        at = match != nullptr ? static_cast<const char*>(match) - chunk.data() : size;
        if (at >= std::min(size, kSearchChunkBytes)) break;
        on_match(range.offset + done + at, &needle - needles.begin(),
                 chunk.substr(at, kLookAheadBytes));
      }
    }
  }
  return absl::OkStatus();
}

// A cubin ends with its table of sections or of segments. Gives 0 for any other ELF file, and for
// relocatable code, which the driver does not load as it is.
uint64_t CubinBytes(std::string_view head) {
  if (!IsCubin(head) || NumberAt<uint16_t>(head, offsetof(Elf64_Ehdr, e_type)) != ET_EXEC) return 0;
  const auto table_end = [&](size_t offset, size_t count, size_t entry_bytes) {
    return SaturatingSum(NumberAt<uint64_t>(head, offset),
                         NumberAt<uint16_t>(head, count) * entry_bytes);
  };
  return std::max(
      table_end(offsetof(Elf64_Ehdr, e_shoff), offsetof(Elf64_Ehdr, e_shnum), sizeof(Elf64_Shdr)),
      table_end(offsetof(Elf64_Ehdr, e_phoff), offsetof(Elf64_Ehdr, e_phnum), sizeof(Elf64_Phdr)));
}

// The length of the PTX at the start of `room`. Rust's and Go's strings have no NUL behind them,
// so the PTX ends with the last line that closes a block or names a source file.
absl::StatusOr<uint64_t> PtxBytes(int fd, FileRange room) {
  const auto is_text = [](char c) { return absl::ascii_isprint(c) || absl::ascii_isspace(c); };
  uint64_t end = 0;
  std::string line;
  const auto end_line = [&](uint64_t at) {
    const std::string_view text = absl::StripAsciiWhitespace(line);
    if (text.ends_with('}') || text.starts_with(".file")) end = at;
    line.clear();
  };
  for (uint64_t at = 0, size = kLookAheadBytes; at < room.bytes; size *= 2) {
    size = std::min({size, kSearchChunkBytes, room.bytes - at});
    ABSL_ASSIGN_OR_RETURN(const std::string chunk, ReadAt(fd, room.offset + at, size));
    const std::string_view text(chunk.begin(), std::ranges::find_if_not(chunk, is_text));
    for (const char c : text) {
      // Only the two ends of a line matter.
      if (line.size() == kLookAheadBytes) line.erase(kLookAheadBytes / 4, kLookAheadBytes / 2);
      line += c;
      ++at;
      if (c == '\n' || line == "}") end_line(at);
    }
    if (text.size() < size || at == room.bytes) {
      end_line(at);
      break;
    }
  }
  return end;
}

absl::Status AddBareImages(int fd, FileRange range, std::vector<BareImage>* images) {
  std::vector<BareImage> starts;
  const auto add_start = [&](uint64_t offset, size_t needle, std::string_view ahead) {
    if (images->size() + starts.size() > kMostBareImages) return;
    if (needle == 0 && ReadPtxHeader(UpToNul(ahead)).target.sm != 0) {
      starts.push_back({v1::MODULE_FORMAT_PTX, {offset}});
    } else if (const uint64_t bytes = CubinBytes(ahead); bytes != 0) {
      starts.push_back({v1::MODULE_FORMAT_CUBIN, {offset, bytes}});
    }
  };
  ABSL_RETURN_IF_ERROR(SearchRange(fd, range, {".version", ELFMAG "\2\1\1"}, add_start));
  if (images->size() + starts.size() > kMostBareImages) {
    return absl::DataLossError("it holds over 100,000 cubins and pieces of PTX outside fatbins");
  }
  std::ranges::sort(starts, std::less(), [](const BareImage& start) { return start.range.offset; });
  const uint64_t range_end = SaturatingSum(range.offset, range.bytes);
  // A cubin with debug information holds its own PTX, which is no image.
  uint64_t taken = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    FileRange& own = starts[i].range;
    if (own.offset < taken) continue;
    if (starts[i].format == v1::MODULE_FORMAT_PTX) {
      const uint64_t next = i + 1 < starts.size() ? starts[i + 1].range.offset : range_end;
      ABSL_ASSIGN_OR_RETURN(own.bytes, PtxBytes(fd, {own.offset, next - own.offset}));
    }
    if (own.bytes == 0 || own.bytes > range_end - own.offset) continue;
    taken = own.offset + own.bytes;
    images->push_back(starts[i]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<BareImage>> FindBareImages(int fd, std::span<const FileRange> data) {
  std::vector<BareImage> images;
  for (const FileRange& range : data) ABSL_RETURN_IF_ERROR(AddBareImages(fd, range, &images));
  return images;
}

absl::StatusOr<std::string> FindCompilerVersion(int fd, std::span<const FileRange> data) {
  constexpr std::string_view kBanner = "Cuda compilation tools, release ";
  int version = 0;
  const auto read_version = [&](uint64_t, size_t, std::string_view ahead) {
    ahead.remove_prefix(kBanner.size());
    if (version == 0) version = ParseVersion(ahead.substr(0, ahead.find(',')));
  };
  for (const FileRange& range : data) {
    ABSL_RETURN_IF_ERROR(SearchRange(fd, range, {kBanner}, read_version));
    if (version != 0) return VersionText(version);
  }
  return "";
}

absl::StatusOr<std::set<int>> FindSpecificTargets(int fd, std::span<const FileRange> data) {
  std::set<int> targets;
  const auto read_target = [&](uint64_t, size_t, std::string_view ahead) {
    const ImageKind target = ParseTarget(v1::MODULE_FORMAT_PTX, UpToNul(ahead));
    if (target.suffix == 'a') targets.insert(target.sm);
  };
  for (const FileRange& range : data) {
    ABSL_RETURN_IF_ERROR(SearchRange(fd, range, {"sm_"}, read_target));
  }
  return targets;
}

absl::StatusOr<std::set<std::string>> FindCallsOfRuntime(int fd, FileRange data) {
  constexpr size_t kMostCalls = 10'000;
  std::set<std::string> calls;
  bool has_runtime = false;
  const auto read_name = [&](uint64_t, size_t, std::string_view ahead) {
    const std::string_view name = UpToNul(ahead);
    has_runtime |= name == "cudaErrorInsufficientDriver";
    if (name.size() > 2 && absl::ascii_isupper(name[2]) && calls.size() < kMostCalls)
      calls.emplace(name);
  };
  ABSL_RETURN_IF_ERROR(SearchRange(fd, data, {"cu"}, read_name));
  if (!has_runtime) calls.clear();
  return calls;
}

}  // namespace launchgate
