// Reads what no compiler reports of PTX: its directives (ptx.cc) and effects (ptx_effects.cc).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/policy/image.h"

namespace launchgate {

// The driver reads PTX as a C string.
inline std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

struct PtxDirectives {
  // "8.5"; empty if it is malformed.
  std::string version;
  ImageKind target{v1::MODULE_FORMAT_PTX};
  // Each entry's launch directives.
  absl::flat_hash_map<std::string, v1::KernelFacts> entries;
  size_t function_count = 0;
  // The compiler's log gives this figure cut to 32 bits.
  uint64_t declared_global_bytes = 0;
  bool uses_device_heap = false;
};

// The driver's own test: `.version` comes first, after any white space and comments.
bool IsPtx(std::string_view text);

// Takes any text. The result means something only for PTX that compiles.
PtxDirectives ReadPtxDirectives(std::string_view text);

// Only the version and the target, from the first directives.
PtxDirectives ReadPtxHeader(std::string_view text);

// Adds a kernel for each entry, with only its name and `stub`. It is quick, and takes any text.
void ListPtxKernels(std::string_view text, v1::ModuleFacts* module);

// Sets `stub` and `syncs_grid` for the module's kernels, from their PTX and that of the functions
// they call. Takes any text.
void MarkEffectsFromPtx(std::string_view text, v1::ModuleFacts* module);

}  // namespace launchgate
