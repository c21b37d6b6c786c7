#include "lib/module/file_kind.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/module/bytes.h"
#include "lib/module/elf.h"
#include "lib/module/fatbin.h"
#include "lib/module/ptx.h"

namespace launchgate {
namespace {

using namespace std::string_view_literals;

constexpr size_t kTarBlockBytes = 512;
constexpr size_t kSquashFsVersionAt = 28;
constexpr size_t kSifMagicAt = 32;

// The second is the frame that pzstd puts in front.
constexpr std::array kCompressionMagics = {"\x1f\x8b\x08"sv, "\x50\x2a\x4d\x18"sv,
                                           "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ\0"sv,
                                           "\x04\x22\x4d\x18"sv};

constexpr auto kForeign = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xcf\xfa\xed\xfe", "it is a macOS binary, and only Linux's are read"},
    {"!<thin>\n", "it is a thin static library, which holds no code: give its object files"},
});

constexpr auto kForeignArchives = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"7z\xbc\xaf\x27\x1c", "it is a 7-Zip archive, which is not read: unpack it"},
    {"Rar!\x1a\x07", "it is a RAR archive, which is not read: unpack it"},
    {"\xed\xab\xee\xdb", "it is an RPM package, which is not read: unpack it"},
    {"#!/usr/bin/env run-singularity",
     "it is an image of Singularity 2, which is not read: build a SIF file from it"},
});

std::string_view ReasonIn(const auto& table, std::string_view head) {
  for (const auto& [magic, why] : table) {
    if (head.starts_with(magic)) return why;
  }
  return "";
}

// The oldest format has no magic number, only a sum of the header's bytes.
bool IsTar(std::string_view head) {
  constexpr size_t kMagicAt = 257;
  constexpr size_t kSumAt = 148;
  constexpr size_t kSumBytes = 8;
  if (head.size() < kTarBlockBytes) return false;
  if (head.substr(kMagicAt).starts_with("ustar\0"sv) ||
      head.substr(kMagicAt).starts_with("ustar  \0"sv)) {
    return true;
  }
  const std::string stored(head.substr(kSumAt, kSumBytes));
  std::string header(head.substr(0, kTarBlockBytes));
  header.replace(kSumAt, kSumBytes, kSumBytes, ' ');
  uint64_t sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  return head[kMagicAt] == '\0' && std::strtoull(stored.c_str(), nullptr, 8) == sum;
}

bool IsWindowsBinary(std::string_view head) {
  return head.starts_with("MZ") && absl::StrContains(head, '\0');
}

bool IsCompressed(std::string_view head) {
  const bool bzip2 = head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY";
  return bzip2 || std::ranges::any_of(kCompressionMagics, [&](std::string_view magic) {
           return head.starts_with(magic);
         });
}

struct Guess {
  std::string message;
  std::string_view fix;
  uint32_t line = 0;
};

Guess GuessWhat(std::string_view bytes) {
  const auto has = [&](std::string_view text) { return absl::StrContains(bytes, text); };
  if (absl::StripAsciiWhitespace(bytes).empty()) {
    return {"the module is empty", "pass PTX, a cubin or a fatbin; check the step that wrote it"};
  }
  if (IsElf(bytes)) {
    return {"these bytes are a host executable, library or object file, not GPU code",
            "give the file to `launchgate admit`, which finds its fatbins, or pass one of them"};
  }
  if (bytes.starts_with("PK\x03\x04")) {
    return {"these bytes are a zip archive, such as a Python wheel",
            "unzip it, and pass the shared libraries inside"};
  }
  if (bytes.starts_with("!<arch>")) {
    return {"these bytes are a static library",
            "pass the program or shared library linked from it"};
  }
  if (bytes.starts_with("\x1f\x8b") || bytes.starts_with("\x28\xb5\x2f\xfd")) {
    return {"these bytes are a compressed file", "decompress it first"};
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return {"line 1: the text is UTF-16, which the driver does not read", "save the PTX as ASCII",
            1};
  }
  if (has("__global__") || has("#include")) {
    return {"these bytes are CUDA C++ source, which the driver does not compile",
            "compile it first (nvcc -ptx, -cubin or -fatbin), and pass the result"};
  }
  if (bytes.starts_with(kByteOrderMark)) {
    return {"line 1: the text starts with a byte order mark (BOM), which the driver refuses",
            "save the PTX as plain ASCII, with no BOM", 1};
  }
  if (bytes.starts_with("BC\xc0\xde") || has("target triple")) {
    return {"these bytes are LLVM IR", "compile it to PTX first, and pass that"};
  }
  if (has("@triton.jit") || has("\"num_warps\"") || has("tt.func")) {
    return {"these bytes are Triton source, IR or metadata",
            "give the Triton cache's folder to `launchgate admit`"};
  }
  if (const size_t at = bytes.find("\n.version"); at != std::string_view::npos) {
    const auto line = static_cast<uint32_t>(std::ranges::count(bytes.substr(0, at), '\n') + 2);
    return {absl::StrCat("line ", line, ": .version is not the first thing in the PTX"),
            "remove all but comments from before .version", line};
  }
  if (has(".entry")) {
    return {"line 1: the PTX does not start with a .version directive",
            "add one, such as .version 8.0", 1};
  }
  return {"these bytes are not PTX, a cubin or a fatbin",
          "pass what nvcc -ptx, -cubin or -fatbin writes"};
}

}  // namespace

std::string_view WhyUnreadable(std::string_view head) {
  if (IsWindowsBinary(head)) {
    return "it is a Windows DLL or program, and only Linux's are read";
  }
  if (IsElf(head) && NumberAt<uint16_t>(head, offsetof(Elf64_Ehdr, e_type)) == ET_CORE) {
    return "it is a core dump: give the program";
  }
  const std::string_view why = ReasonIn(kForeign, head);
  return why.empty() ? ReasonIn(kForeignArchives, head) : why;
}

FileKind KindOfFile(std::string_view head) {
  // A tar archive starts with a member's name, which can look like anything.
  if (IsTar(head)) return FileKind::kTar;
  if (head.starts_with("hsqs") && NumberAt<uint16_t>(head, kSquashFsVersionAt) == 4)
    return FileKind::kSquashFs;
  if (head.size() > kSifMagicAt && head.substr(kSifMagicAt).starts_with("SIF_MAGIC\0"sv))
    return FileKind::kSif;
  if (!WhyUnreadable(head).empty()) {
    // A section's name has eight characters there.
    const bool has_gpu_code = IsWindowsBinary(head) && absl::StrContains(head, ".nv_fatb");
    return has_gpu_code || !ReasonIn(kForeignArchives, head).empty()
               ? FileKind::kForeignThatMayHoldCode
               : FileKind::kForeign;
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
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(head, kByteOrderMark));
  return text.starts_with('{') || text.starts_with('[') ? FileKind::kJson : FileKind::kOther;
}

v1::LoadFailure ExplainNotAModule(std::string_view bytes) {
  const Guess guess = GuessWhat(bytes);
  v1::LoadFailure failure;
  failure.set_fault(v1::LOAD_FAULT_NOT_A_MODULE);
  failure.set_message(guess.message);
  failure.set_fix(guess.fix);
  failure.set_line(guess.line);
  return failure;
}

}  // namespace launchgate
