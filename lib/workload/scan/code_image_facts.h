// Puts the facts of one cubin or piece of PTX into a scan's workload.
#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "lib/policy/image.h"
#include "lib/workload/scan/context.h"

namespace launchgate {

// Sets the format and the target.
void SetKind(const ImageKind& kind, v1::ImageFacts* image);

// Fills in an image whose format is set. A target that is not set is read from the bytes.
absl::Status AddImageFacts(std::string_view bytes, ScanContext& context, v1::ImageFacts* image);

// If the scan has a compiler, adds what that makes of PTX for each GPU that would take the PTX.
// `kinds` are the images of the fatbin, and `image` is at `position` among them. `module` gives the
// bytes to compile for a compute capability.
absl::Status CompileImage(std::span<const ImageKind> kinds, size_t position,
                          absl::FunctionRef<absl::StatusOr<std::string>(int)> module,
                          ScanContext& context, v1::ImageFacts* image);

}  // namespace launchgate
