#include "lib/module/not_a_module.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/module/elf.h"

namespace launchgate {
namespace {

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
  if (bytes.starts_with("\xef\xbb\xbf")) {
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
