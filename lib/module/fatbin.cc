#include "lib/module/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <memory>

#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/module/bytes.h"

namespace launchgate {
namespace {

constexpr uint32_t kMagic = 0xba55ed50;
constexpr uint64_t kHeaderBytes = 16;
constexpr size_t kBodyBytesAt = 8;

// An entry's header, as nvcc 11 to 13 write it.
constexpr uint64_t kEntryBytes = 64;
constexpr size_t kEntryHeaderBytesAt = 4;
constexpr size_t kPayloadBytesAt = 8;
constexpr size_t kCompressedBytesAt = 16;
constexpr size_t kOptionsLocatorAt = 20;
constexpr size_t kSmAt = 28;
constexpr size_t kFlagsAt = 40;
constexpr size_t kUnpackedBytesAt = 56;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kArchitectureFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

// These limits are far above any real fatbin, and bound the facts and messages about a crafted one.
constexpr size_t kMaxEntries = 4096;
constexpr uint32_t kMaxEntryHeaderBytes = 1 << 16;

absl::Status DamagedFatbin(std::string_view what) {
  return absl::DataLossError(absl::StrCat("the fatbin is damaged: ", what));
}

v1::ModuleFormat FormatOf(uint16_t kind) {
  switch (kind) {
    case 1:
      return v1::MODULE_FORMAT_PTX;
    case 2:
      return v1::MODULE_FORMAT_CUBIN;
    case 8:
      return v1::MODULE_FORMAT_LTO;
    default:
      return v1::MODULE_FORMAT_UNSPECIFIED;
  }
}

FatbinEntry ReadEntry(std::string_view header, uint64_t offset) {
  const auto flags = NumberAt<uint64_t>(header, kFlagsAt);
  FatbinEntry entry;
  entry.kind.format = FormatOf(NumberAt<uint16_t>(header, 0));
  entry.kind.sm = NumberAt<uint16_t>(header, kSmAt);
  if ((flags & kFamilyFlag) != 0) entry.kind.suffix = 'f';
  if ((flags & kArchitectureFlag) != 0) entry.kind.suffix = 'a';
  if ((flags & kLz4Flag) != 0) entry.compression = Compression::kLz4;
  if ((flags & kZstdFlag) != 0) entry.compression = Compression::kZstd;
  entry.offset = offset;
  entry.header_bytes = header.size();
  entry.payload_bytes = NumberAt<uint64_t>(header, kPayloadBytesAt);
  entry.compressed_bytes = NumberAt<uint32_t>(header, kCompressedBytesAt);
  entry.unpacked_bytes = entry.compression == Compression::kNone
                             ? entry.payload_bytes
                             : NumberAt<uint64_t>(header, kUnpackedBytesAt);
  const size_t locator = NumberAt<uint32_t>(header, kOptionsLocatorAt);
  const size_t options_at = NumberAt<uint32_t>(header, locator);
  if (entry.kind.format == v1::MODULE_FORMAT_PTX && locator != 0 && options_at <= header.size()) {
    const auto options = header.substr(options_at, NumberAt<uint32_t>(header, locator + 4));
    entry.compiler_options = options.substr(0, options.find('\0'));
  }
  return entry;
}

void PutNumber(uint64_t value, size_t offset, std::string* bytes) {
  std::memcpy(bytes->data() + offset, &value, sizeof value);
}

absl::StatusOr<std::string> ReadExactly(ByteReader read, uint64_t offset, uint64_t size) {
  ABSL_ASSIGN_OR_RETURN(std::string bytes, read(offset, size));
  if (bytes.size() != size) return DamagedFatbin("it is cut short");
  return bytes;
}

// `image` has room for the entry's unpacked bytes, which fit an `int`. Returns how many there were.
absl::StatusOr<size_t> Decompress(std::string_view payload, const FatbinEntry& entry, char* image) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(),
                                                                               &ZSTD_freeDCtx);
  payload = payload.substr(0, std::min<uint32_t>(entry.compressed_bytes, INT32_MAX));
  // Both libraries report an error as a size larger than any image.
  const size_t unpacked = entry.compression == Compression::kZstd
                              ? ZSTD_decompressDCtx(zstd.get(), image, entry.unpacked_bytes,
                                                    payload.data(), payload.size())
                              : static_cast<size_t>(LZ4_decompress_safe(
                                    payload.data(), image, static_cast<int>(payload.size()),
                                    static_cast<int>(entry.unpacked_bytes)));
  if (unpacked <= entry.unpacked_bytes) return unpacked;
  return DamagedFatbin(
      absl::StrCat("the image for ", TargetName(entry.kind), " does not decompress"));
}

}  // namespace

std::vector<ImageKind> FatbinIndex::kinds() const {
  std::vector<ImageKind> all;
  all.reserve(entries.size());
  for (const FatbinEntry& entry : entries) all.push_back(entry.kind);
  return all;
}

bool IsFatbin(std::string_view bytes) { return NumberAt<uint32_t>(bytes, 0) == kMagic; }

absl::StatusOr<FatbinIndex> IndexFatbin(ByteReader read, uint64_t available) {
  ABSL_ASSIGN_OR_RETURN(const std::string header, ReadExactly(read, 0, kHeaderBytes));
  uint64_t offset = NumberAt<uint16_t>(header, 6);
  const auto body_bytes = NumberAt<uint64_t>(header, kBodyBytesAt);
  if (!IsFatbin(header) || offset < kHeaderBytes) return DamagedFatbin("its header is wrong");
  if (offset > available || body_bytes > available - offset)
    return DamagedFatbin("it is cut short");
  FatbinIndex index;
  index.bytes = offset + body_bytes;
  while (offset < index.bytes) {
    if (index.entries.size() == kMaxEntries) return DamagedFatbin("it has too many entries");
    ABSL_ASSIGN_OR_RETURN(std::string bytes, ReadExactly(read, offset, kEntryBytes));
    const auto header_bytes = NumberAt<uint32_t>(bytes, kEntryHeaderBytesAt);
    const uint64_t left = index.bytes - offset;
    if (header_bytes < kEntryBytes || header_bytes > kMaxEntryHeaderBytes || header_bytes > left ||
        NumberAt<uint64_t>(bytes, kPayloadBytesAt) > left - header_bytes) {
      return DamagedFatbin(absl::StrCat("the entry at byte ", offset, " does not fit in it"));
    }
    ABSL_ASSIGN_OR_RETURN(bytes, ReadExactly(read, offset, header_bytes));
    index.entries.push_back(ReadEntry(bytes, offset));
    offset += header_bytes + index.entries.back().payload_bytes;
  }
  return index;
}

absl::StatusOr<FatbinIndex> IndexFatbin(std::string_view fatbin) {
  const auto read = [fatbin](uint64_t offset, uint64_t size) -> absl::StatusOr<std::string> {
    return std::string(fatbin.substr(std::min<uint64_t>(offset, fatbin.size()), size));
  };
  return IndexFatbin(read, fatbin.size());
}

absl::StatusOr<std::string> UnpackImage(std::string_view fatbin, const FatbinEntry& entry,
                                        uint64_t max_bytes) {
  // LZ4 counts in `int`.
  max_bytes = std::min<uint64_t>(max_bytes, INT32_MAX);
  if (entry.unpacked_bytes > max_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat("the image for ", TargetName(entry.kind),
                                                     " unpacks to ", entry.unpacked_bytes,
                                                     " bytes, over the limit of ", max_bytes));
  }
  std::string_view payload = fatbin.substr(entry.offset + entry.header_bytes, entry.payload_bytes);
  if (entry.compression == Compression::kNone) return std::string(payload);
  std::string image(entry.unpacked_bytes, '\0');
  ABSL_ASSIGN_OR_RETURN(const size_t unpacked, Decompress(payload, entry, image.data()));
  image.resize(unpacked);
  return image;
}

uint64_t BytesToUnpack(const FatbinEntry& entry) {
  return entry.unpacked_bytes + (entry.compression != Compression::kNone ? entry.payload_bytes : 0);
}

absl::StatusOr<std::string_view> UnpackImage(int fd, uint64_t fatbin_offset,
                                             const FatbinEntry& entry, char* buffer) {
  // The image starts the buffer, where it is aligned, and a compressed payload follows it.
  const std::span<char> payload(buffer + BytesToUnpack(entry) - entry.payload_bytes,
                                entry.payload_bytes);
  ABSL_ASSIGN_OR_RETURN(size_t size,
                        ReadInto(fd, fatbin_offset + entry.offset + entry.header_bytes, payload));
  if (size != payload.size()) return DamagedFatbin("it is cut short");
  if (entry.compression != Compression::kNone) {
    ABSL_ASSIGN_OR_RETURN(size, Decompress({payload.data(), size}, entry, buffer));
  }
  return std::string_view(buffer, size);
}

absl::StatusOr<std::string> SliceFatbin(ByteReader read, const FatbinIndex& index,
                                        int compute_capability) {
  ABSL_ASSIGN_OR_RETURN(std::string slice, ReadExactly(read, 0, kHeaderBytes));
  slice.replace(6, 2, {static_cast<char>(kHeaderBytes), '\0'});
  if (const auto chosen = ChooseImage(index.kinds(), compute_capability)) {
    const FatbinEntry& entry = index.entries[*chosen];
    ABSL_ASSIGN_OR_RETURN(
        const std::string whole,
        ReadExactly(read, entry.offset, entry.header_bytes + entry.payload_bytes));
    slice += whole;
  } else {
    for (const FatbinEntry& entry : index.entries) {
      ABSL_ASSIGN_OR_RETURN(std::string header,
                            ReadExactly(read, entry.offset, entry.header_bytes));
      PutNumber(0, kPayloadBytesAt, &header);
      slice += header;
    }
  }
  PutNumber(slice.size() - kHeaderBytes, kBodyBytesAt, &slice);
  return slice;
}

}  // namespace launchgate
