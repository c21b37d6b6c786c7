// The names of images that skopeo fetches, such as docker://HOST/NAME:TAG.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchgate {

// In front of a folder that is an image's root.
inline constexpr std::string_view kRootPrefix = "rootfs:";

// What skopeo would call this, if it is a reference to an image and no path: docker://NAME,
// docker-daemon:NAME, containers-storage:NAME, or HOST/NAME with a tag or a digest.
std::optional<std::string> ImageReference(const std::string& path);

bool IsInRegistry(std::string_view reference);
bool IsOnLoopback(std::string_view reference);

// Empty if the reference has none.
std::string_view DigestOfReference(std::string_view reference);

// NAME@DIGEST, with no tag: skopeo refuses NAME:TAG@DIGEST, in which other tools ignore the tag.
std::string WithDigest(std::string_view reference, std::string_view digest);

}  // namespace launchgate
