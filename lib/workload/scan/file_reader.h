// Reads any file by its content, and each member of an archive in turn.
#pragma once

#include <string>

#include "lib/workload/scan/content.h"

namespace launchgate {

// In place of a depth, for a file that the caller named.
inline constexpr int kNamed = -1;

// `path` only tells apart the files that are known by their names: an image's manifests, Triton's
// and packages' metadata, and cuda-compat's driver. `depth` is how many archives the file lies in.
Content ReadContent(const std::shared_ptr<Input>& input, const std::string& path, int depth,
                    ScanContext& context);

// "580.65.06" for ".../compat/libcuda.so.580.65.06"; empty for any other path.
std::string_view CompatDriverVersion(std::string_view path);

}  // namespace launchgate
