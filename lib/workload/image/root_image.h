// An image that is one file system with no config: a SIF file, a SquashFS file or a folder.
#pragma once

#include <string_view>

#include "lib/workload/image/container_image.h"

namespace launchgate {

// In the root of each of Apptainer's images.
inline constexpr std::string_view kApptainerFolder = ".singularity.d";

// Whether a text file of this path has to be kept for ImageOfRoot.
bool IsEnvironmentFile(std::string_view path);

// The root folder, if the path is that of one of Apptainer's scripts.
std::optional<std::string_view> SandboxOfScript(std::string_view path);

// Adds the environment that the files set, and corrects the format if they are Apptainer's.
ContainerImage ImageOfRoot(v1::ContainerImage facts, Files files);

}  // namespace launchgate
