// Reads an image from a registry or from a container engine, layer by layer as skopeo streams it.
#pragma once

#include <string>
#include <vector>

#include "lib/workload/image/container_image.h"

namespace launchgate {

// Gives the platforms that the scan asks for. No layer is stored, and none that is cached is
// fetched. Their contents are whole once the scan's tasks have ended.
absl::StatusOr<std::vector<ContainerImage>> PullImage(const std::string& reference,
                                                      ScanContext& context);

}  // namespace launchgate
