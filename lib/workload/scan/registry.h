// Fetches an image with skopeo.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace launchgate {

// What skopeo would call this, if it is a reference to an image and no path: docker://NAME,
// docker-daemon:NAME, containers-storage:NAME, or HOST/NAME with a tag or a digest.
std::optional<std::string> ImageReference(const std::string& path);

// A temporary OCI layout, which is removed with this.
class PulledImage {
 public:
  static absl::StatusOr<std::unique_ptr<PulledImage>> Pull(const std::string& reference,
                                                           std::string_view processor);
  PulledImage(const PulledImage&) = delete;
  ~PulledImage();

  std::filesystem::path layout() const { return folder_ / "layout"; }

 private:
  explicit PulledImage(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path folder_;
};

}  // namespace launchgate
