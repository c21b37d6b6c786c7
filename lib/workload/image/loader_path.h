// Finds an image's own libcudas, and the ways by which the dynamic loader could reach each.
#pragma once

#include <string_view>

#include "launchgate/v1/container.pb.h"
#include "lib/workload/scan/content.h"

namespace launchgate {

// Whether a text file of this path has to be kept for FindLibcudas.
bool IsLoaderConfig(std::string_view path);

// Sets the image's libcudas.
void FindLibcudas(const Files& files, v1::ContainerImage* image);

}  // namespace launchgate
