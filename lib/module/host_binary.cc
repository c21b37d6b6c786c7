#include "lib/module/host_binary.h"

#include <elf.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "lib/base/arithmetic.h"
#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/bytes.h"

namespace launchgate {
namespace {

// A fatbin's magic number and version.
constexpr std::string_view kFatbinStart("\x50\xed\x55\xba\x01\x00", 6);
// The next fatbin mostly follows at once, so the search starts with a small read.
constexpr uint64_t kFirstChunkBytes = 512;
constexpr uint64_t kLargestChunkBytes = 128 << 10;
// Each can cost thousands of reads. Code that handles fatbins has the magic number a few times.
constexpr int kMostFalseStarts = 1000;

size_t FindStart(std::string_view chunk) {
  // The second byte is rare in host code, and a search for one byte is much the fastest.
  constexpr size_t kRareByte = 1;
  for (size_t at = chunk.find(kFatbinStart[kRareByte], kRareByte); at != std::string_view::npos;
       at = chunk.find(kFatbinStart[kRareByte], at + 1)) {
    if (chunk.substr(at - kRareByte).starts_with(kFatbinStart)) return at - kRareByte;
  }
  return std::string_view::npos;
}

// The linker pads between fatbins with zeros.
absl::Status CheckPadding(int fd, uint64_t offset, uint64_t end) {
  while (offset < end) {
    ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                          ReadAt(fd, offset, std::min(end - offset, kLargestChunkBytes)));
    if (bytes.empty())
      return absl::DataLossError("it is cut short: its GPU code runs past its end");
    if (const size_t at = bytes.find_first_not_of('\0'); at != std::string::npos) {
      return absl::DataLossError(
          absl::StrCat("damaged at byte ", offset + at, ": these bytes are no whole fatbin"));
    }
    offset += bytes.size();
  }
  return absl::OkStatus();
}

// A weak symbol may stay undefined. A binary that does not link libcuda gets its "cu" symbols from
// another library, such as a wrapper that opens the driver at run time.
absl::StatusOr<std::vector<std::string>> DriverCalls(const ElfFile& elf, const ElfLinks& links) {
  // About twice the number of calls that the driver has, and the length of its longest name.
  constexpr size_t kMostCalls = 2000;
  constexpr size_t kLongestName = 128;
  std::vector<std::string> calls;
  const auto is_driver = [](std::string_view soname) { return soname.starts_with("libcuda.so"); };
  if (std::ranges::none_of(links.needed, is_driver)) return calls;
  ABSL_ASSIGN_OR_RETURN(const std::vector<ElfSymbol> symbols, elf.DynamicSymbols());
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.section == SHN_UNDEF && symbol.binding == STB_GLOBAL && symbol.name.size() > 2 &&
        symbol.name.starts_with("cu") && absl::ascii_isupper(symbol.name[2]) &&
        calls.size() < kMostCalls) {
      calls.push_back(Printable(symbol.name, kLongestName));
    }
  }
  std::ranges::sort(calls);
  return calls;
}

bool HoldsData(const ElfSection& section) {
  return section.type == SHT_PROGBITS &&
         (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
         !section.name.starts_with(".eh_frame") && !section.name.starts_with(".gcc_except_table") &&
         section.name != ".nv_fatbin" && section.name != "__nv_relfatbin";
}

std::vector<FileRange> DataRanges(const ElfFile& elf, std::span<const FileRange> fatbins) {
  std::vector<FileRange> sections;
  for (const ElfSection& section : elf.sections()) {
    if (HoldsData(section)) sections.push_back(section.range);
  }
  std::ranges::sort(sections, std::less(), &FileRange::offset);
  std::vector<FileRange> data;
  uint64_t from = 0;
  const auto add_up_to = [&](uint64_t end) {
    if (from < end) data.push_back({from, end - from});
    from = std::max(from, end);
  };
  auto fatbin = fatbins.begin();
  for (const FileRange& section : sections) {
    from = std::max(from, section.offset);
    const uint64_t end =
        std::min<uint64_t>(SaturatingSum(section.offset, section.bytes), INT64_MAX / 2);
    for (; fatbin != fatbins.end() && fatbin->offset < end; ++fatbin) {
      add_up_to(fatbin->offset);
      from = std::max(from, fatbin->offset + fatbin->bytes);
    }
    add_up_to(end);
  }
  return data;
}

}  // namespace

uint32_t RuntimeRelease(std::string_view soname) {
  if (!soname.starts_with("libcudart.so.") && !soname.starts_with("libcudart-")) return 0;
  const size_t suffix = soname.find(".so.");
  if (suffix == std::string_view::npos) return 0;
  const std::string_view version = soname.substr(suffix + 4);
  uint32_t major = 0;
  return absl::SimpleAtoi(version.substr(0, version.find('.')), &major) ? major : 0;
}

void SetLinks(const ElfLinks& links, std::string_view file_name, v1::Part* part) {
  part->set_soname(Printable(links.soname.empty() ? file_name : links.soname, 200));
  for (const std::string& needed : links.needed) {
    part->set_cuda_runtime(std::max(part->cuda_runtime(), RuntimeRelease(needed)));
    if (needed.starts_with("libnvrtc")) part->set_links_compiler(true);
  }
}

absl::Status FindFatbins(ByteReader read,
                         absl::FunctionRef<absl::Status(uint64_t, FatbinIndex)> found) {
  int false_starts = 0;
  for (uint64_t offset = 0, size = kFirstChunkBytes;;) {
    ABSL_ASSIGN_OR_RETURN(const std::string chunk, read(offset, size));
    const size_t at = FindStart(chunk);
    if (at == std::string::npos) {
      if (chunk.size() < size) return absl::OkStatus();
      offset += size - kFatbinStart.size() + 1;
      size = std::min(4 * size, kLargestChunkBytes);
      continue;
    }
    const uint64_t start = offset + at;
    const auto read_fatbin = [&](uint64_t from, uint64_t bytes) {
      return read(start + from, bytes);
    };
    absl::StatusOr<FatbinIndex> index = IndexFatbin(read_fatbin, INT64_MAX / 2 - start);
    if (index.ok() && read_fatbin(index->bytes - 1, 1).value_or("").empty()) {
      index = absl::DataLossError("it is cut short");
    }
    size = kFirstChunkBytes;
    if (index.ok()) {
      offset = start + index->bytes;
      ABSL_RETURN_IF_ERROR(found(start, *std::move(index)));
    } else if (!absl::IsDataLoss(index.status())) {
      return index.status();
    } else if (++false_starts > kMostFalseStarts) {
      return absl::DataLossError("it holds over a thousand damaged fatbins");
    } else {
      offset = start + 1;
    }
  }
}

absl::StatusOr<HostBinary> ReadHostBinary(int fd, std::span<const FileRange> fatbins) {
  HostBinary binary{.is_loaded = std::vector<bool>(fatbins.size(), true)};
  ABSL_ASSIGN_OR_RETURN(const std::string header, ReadAt(fd, 0, sizeof(Elf64_Ehdr)));
  const auto type = NumberAt<uint16_t>(header, offsetof(Elf64_Ehdr, e_type));
  binary.is_program = type == ET_EXEC;
  // A packer or sstrip leaves no section table.
  if (header.size() == sizeof(Elf64_Ehdr) &&
      NumberAt<uint64_t>(header, offsetof(Elf64_Ehdr, e_shoff)) == 0) {
    return binary;
  }
  ABSL_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Open(fd));
  binary.links = elf.Links();
  ABSL_ASSIGN_OR_RETURN(binary.driver_calls, DriverCalls(elf, binary.links));
  binary.data = DataRanges(elf, fatbins);
  uint64_t checked = 0;
  for (const ElfSection& section : elf.sections()) {
    binary.is_program |= section.name == ".interp";
    const bool relocatable = section.name == "__nv_relfatbin";
    if ((section.name != ".nv_fatbin" && !relocatable) || section.type == SHT_NOBITS) continue;
    // No byte is checked twice, whatever a crafted table says.
    uint64_t offset = std::max(section.range.offset, checked);
    const uint64_t end = SaturatingSum(section.range.offset, section.range.bytes);
    for (auto fatbin = std::ranges::lower_bound(fatbins, offset, std::less(), &FileRange::offset);
         fatbin != fatbins.end() && fatbin->offset < end; ++fatbin) {
      ABSL_RETURN_IF_ERROR(CheckPadding(fd, offset, fatbin->offset));
      offset = fatbin->offset + fatbin->bytes;
      binary.is_loaded[fatbin - fatbins.begin()] = !relocatable || type == ET_REL;
    }
    ABSL_RETURN_IF_ERROR(CheckPadding(fd, offset, end));
    checked = std::max(checked, end);
  }
  return binary;
}

}  // namespace launchgate
