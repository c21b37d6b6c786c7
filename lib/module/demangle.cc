#include "lib/module/demangle.h"

#include <stdexcept>

#include "lib/base/text.h"

// GCC ships libiberty without its demangle.h. abi::__cxa_demangle is the same code, but refuses
// any name of over 1,024 characters, and cuDNN has such names.
extern "C" int cplus_demangle_v3_callback(const char* mangled, int options,
                                          void (*append)(const char*, size_t, void*), void* text);

namespace launchgate {
namespace {

constexpr size_t kLongestResult = 1 << 16;

// A name of a few hundred characters can stand for terabytes of text. The demangler keeps all of
// its state on the stack, so it can be left at any point.
void Append(const char* piece, size_t size, void* text) {
  if (static_cast<std::string*>(text)->append(piece, size).size() > kLongestResult) {
    throw std::length_error("demangled name");
  }
}

}  // namespace

std::string Demangle(const std::string& name) {
  // DMGL_PARAMS and DMGL_NO_RECURSE_LIMIT.
  constexpr int kOptions = 1 << 0 | 1 << 18;
  // With no limit of its own, the demangler takes some hundred bytes of stack for each character.
  constexpr size_t kLongestName = 16384;
  if (!name.starts_with("_Z") || name.size() > kLongestName) return "";
  std::string text;
  try {
    if (cplus_demangle_v3_callback(name.c_str(), kOptions, Append, &text) == 0) return "";
  } catch (const std::length_error&) {
    return Printable(text, kLongestResult);
  }
  return Printable(text);
}

}  // namespace launchgate
