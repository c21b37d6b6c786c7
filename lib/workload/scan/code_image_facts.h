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

// Has the scan's compiler, if there is one, compile `image` for each GPU that would take it.
// `kinds[position]` is the image among its fatbin's, and `module` gives what to send for a
// compute capability.
absl::Status CompileImage(std::span<const ImageKind> kinds, size_t position,
                          absl::FunctionRef<absl::StatusOr<std::string>(int)> module,
                          ScanContext& context, v1::ImageFacts* image);

}  // namespace launchgate
