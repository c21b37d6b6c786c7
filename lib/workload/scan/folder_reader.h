#pragma once

#include <string>

#include "lib/workload/scan/content.h"

namespace launchgate {

// In an image's root a link is only listed, since its target is a path within the image.
enum class Links : uint8_t { kFollow, kList };

// Starts to read every file under a folder. Their contents are whole once the scan's tasks have
// ended. No file is read twice. `shown_as` is the folder's path in the
// workload, which the options' globs are matched against.
absl::StatusOr<Files> ReadFolder(const std::string& folder, const std::string& shown_as,
                                 Links links, ScanContext& context);

// Starts to read one file in the same way.
std::shared_ptr<const Content> ReadFileLater(std::string path, ScanContext& context);

}  // namespace launchgate
