// Puts together the images of an OCI layout, a `docker save` or skopeo's dir format, from its
// files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/workload/scan/content.h"

namespace launchgate {

// Whether a JSON file of this path has to be kept for TakeImages.
bool MayDescribeImage(std::string_view path);

// Whether a layer's member deletes files of the layers below.
bool IsWhiteout(std::string_view path);

size_t HashOfPath(std::string_view path);

struct ContainerImage {
  // The image's tag or number. Empty if its folder holds no other image.
  std::string name;
  // The files as a container sees them, with every layer applied.
  Files files;
};

struct ImageFolder {
  // The folder's path: empty, or with a slash at its end.
  std::string path;
  absl::StatusOr<std::vector<ContainerImage>> images;
};

// Takes the folders that hold images out of `files`. Of an image for several platforms, it gives
// the one for Linux on `processor`.
std::vector<ImageFolder> TakeImages(Files* files, std::string_view processor);

}  // namespace launchgate
