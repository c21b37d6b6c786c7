#include "lib/module/file_kind.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/module/bytes.h"
#include "lib/module/elf.h"
#include "lib/module/fatbin.h"
#include "lib/module/ptx.h"

namespace launchgate {
namespace {

using namespace std::string_view_literals;

// The second is the frame that pzstd puts in front.
constexpr std::array kCompressionMagics = {"\x1f\x8b\x08"sv, "\x50\x2a\x4d\x18"sv,
                                           "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ\0"sv,
                                           "\x04\x22\x4d\x18"sv};

constexpr auto kForeign = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xcf\xfa\xed\xfe", "it is a macOS binary, and only Linux's are read"},
    {"!<thin>\n", "it is a thin static library, which holds no code: give its object files"},
    {"7z\xbc\xaf\x27\x1c", "it is a 7-Zip archive, which is not read: unpack it"},
    {"Rar!\x1a\x07", "it is a RAR archive, which is not read: unpack it"},
    {"\xed\xab\xee\xdb", "it is an RPM package, which is not read: unpack it"},
    {"hsqs", "it is a SquashFS image, which is not read: mount or unpack it"},
    {"#!/usr/bin/env run-singularity",
     "it is an Apptainer image, which is not read: give a sandbox folder built from it"},
});

bool IsWindowsBinary(std::string_view head) {
  return head.starts_with("MZ") && absl::StrContains(head, '\0');
}

bool IsCompressed(std::string_view head) {
  const bool bzip2 = head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY";
  return bzip2 || std::ranges::any_of(kCompressionMagics, [&](std::string_view magic) {
           return head.starts_with(magic);
         });
}

}  // namespace

std::string_view WhyUnreadable(std::string_view head) {
  if (IsWindowsBinary(head)) {
    return "it is a Windows DLL or program, and only Linux's are read";
  }
  if (IsElf(head) && NumberAt<uint16_t>(head, offsetof(Elf64_Ehdr, e_type)) == ET_CORE) {
    return "it is a core dump: give the program";
  }
  for (const auto& [magic, why] : kForeign) {
    if (head.starts_with(magic)) return why;
  }
  return "";
}

FileKind KindOfFile(std::string_view head) {
  constexpr size_t kTarMagicAt = 257;
  constexpr size_t kTarBlockBytes = 512;
  // A tar archive starts with a member's name, which can look like anything.
  if (head.size() >= kTarBlockBytes && (head.substr(kTarMagicAt).starts_with("ustar\0"sv) ||
                                        head.substr(kTarMagicAt).starts_with("ustar  \0"sv))) {
    return FileKind::kTar;
  }
  if (!WhyUnreadable(head).empty()) {
    // A section's name has eight characters there.
    const bool has_gpu_code = IsWindowsBinary(head) && absl::StrContains(head, ".nv_fatb");
    return has_gpu_code ? FileKind::kForeignWithGpuCode : FileKind::kForeign;
  }
  if (IsElf(head)) return IsCubin(head) ? FileKind::kCubin : FileKind::kHostBinary;
  if (IsFatbin(head)) return FileKind::kFatbin;
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) return FileKind::kZip;
  if (head.starts_with("!<arch>\n")) return FileKind::kAr;
  if (IsCompressed(head)) return FileKind::kCompressed;
  if (head.size() >= kTarBlockBytes && head.find_first_not_of('\0') == std::string_view::npos) {
    return FileKind::kZeros;
  }
  if (ReadPtxHeader(head).target.sm != 0) return FileKind::kPtx;
  const std::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(head, "\xef\xbb\xbf"));
  return text.starts_with('{') || text.starts_with('[') ? FileKind::kJson : FileKind::kOther;
}

}  // namespace launchgate
