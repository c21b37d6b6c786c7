// What a file is, by its first bytes.
#pragma once

#include <cstdint>
#include <string_view>

#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

// Room for the comments before PTX's first directive.
inline constexpr size_t kHeadBytes = 16384;

enum class FileKind : uint8_t {
  kOther,
  kPtx,
  kCubin,
  kFatbin,
  // An ELF program, shared library or object file.
  kHostBinary,
  kJson,
  kZip,
  kTar,
  // Nothing but zeros, as a tar archive with no members is.
  kZeros,
  // A static library, or a Debian package.
  kAr,
  // With gzip, zstd, xz, bzip2 or LZ4.
  kCompressed,
  kSquashFs,
  // Apptainer's image.
  kSif,
  // Known, and not readable: WhyUnreadable says what it is.
  kForeign,
  // The same, and the file has GPU code or is an archive.
  kForeignThatMayHoldCode,
};

FileKind KindOfFile(std::string_view head);

// "it is a Windows DLL or program, ..."; empty unless the kind is foreign.
std::string_view WhyUnreadable(std::string_view head);

// Says what bytes that are no PTX, cubin or fatbin seem to be, and what to pass instead.
v1::LoadFailure ExplainNotAModule(std::string_view bytes);

}  // namespace launchgate
