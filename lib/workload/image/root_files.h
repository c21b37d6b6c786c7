// The files that a container sees: layers put on each other, and links that stay within the image.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/workload/scan/content.h"

namespace launchgate {

// Whether a layer's member deletes files of the layers below.
bool IsWhiteout(std::string_view path);

void ApplyLayer(const Listing& layer, Files* files);

// The path, from the root and with no slash in front, once every link in it has been followed.
// Nothing need be there. Returns nullopt for a loop of links.
std::optional<std::string> FollowLinks(const Files& files, std::string_view path);

// What a path leads to; null if nothing of interest is there.
const Content* FindFile(const Files& files, std::string_view path);

// The paths of the entries directly in a folder, which may be named through links.
std::vector<std::string> ListFolder(const Files& files, std::string_view folder);

}  // namespace launchgate
