// Reads one image of GPU code, a cubin or a piece of PTX, with no compiler.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/policy/image.h"

namespace launchgate {

struct CodeImage {
  ImageKind kind;
  // The kernels, the globals and the version of the toolkit or of the PTX.
  v1::ModuleFacts facts;
};

// How much of an image to read. Each level includes the earlier ones, and takes longer.
enum class Detail : uint8_t {
  // The kernels' names, which of them are stubs, and a cubin's figures.
  kFigures,
  // Which of a cubin's kernels call grid.sync(). That means decoding most of the machine code.
  kCubinGridSyncs,
  // The launch directives, globals and grid syncs of PTX.
  kPtxDirectives,
};

// Damage is DATA_LOSS. Link-time code has no facts.
absl::StatusOr<CodeImage> ReadCodeImage(std::string_view bytes, v1::ModuleFormat format,
                                        Detail detail);

}  // namespace launchgate
