// Turns a layer's content into an entry of the layer cache, and back.
#pragma once

#include <optional>
#include <string>

#include "lib/workload/scan/content.h"

namespace launchgate {

// Call it once the scan's tasks have ended. Returns nullopt if the layer has an error that another
// scan might not meet, such as a limit or a full disk.
std::optional<std::string> WriteLayerEntry(const std::string& key, const Content& layer,
                                           const KernelTable& kernels);

// Adds the layer's kernels to the table, and its size to the budget. Returns null if the entry is
// malformed or is for another key.
std::shared_ptr<const Content> ReadLayerEntry(const std::string& key, std::string_view entry,
                                              KernelTable& kernels, Budget& budget);

}  // namespace launchgate
