// Reads any file by its content, and each member of an archive in turn.
#pragma once

#include <string>

#include "lib/workload/scan/content.h"

namespace launchgate {

// In place of a depth, for a file that the caller named.
inline constexpr int kNamed = -1;

// `path` only tells apart the files that are known by their names: an image's manifests, layers
// and settings, Triton's and packages' metadata, and libcuda. `depth` is how many archives the file
// lies in.
Content ReadContent(const std::shared_ptr<Input>& input, const std::string& path, int depth,
                    ScanContext& context);

}  // namespace launchgate
