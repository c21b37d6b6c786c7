// Finds the images of an OCI layout, a `docker save` or skopeo's dir format among some files.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/workload/image/container_image.h"

namespace launchgate {

// Whether a JSON file with this path and start has to be kept for TakeImages.
bool MayDescribeImage(std::string_view path, std::string_view head);

// Whether an archive of this path needs its digest for TakeImages.
bool MayBeLayer(std::string_view path);

struct ImageFolder {
  // The folder's path: empty, or with a slash at its end.
  std::string path;
  absl::StatusOr<std::vector<ContainerImage>> images;
};

// Takes the folders that hold images out of `files`. Of an image for several platforms, it gives
// those that hosts with these processors take.
std::vector<ImageFolder> TakeImages(Files* files, std::span<const std::string> hosts);

}  // namespace launchgate
