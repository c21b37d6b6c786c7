// One container image, in whatever form it came, with its layers applied.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "launchgate/v1/container.pb.h"
#include "lib/workload/image/documents.h"
#include "lib/workload/scan/content.h"

namespace launchgate {

struct ContainerImage {
  // The image's tag or number, which its platforms share. Empty if its layout has one image.
  std::string name;
  // Without a path, and without the libcudas.
  v1::ContainerImage facts;
  // The files as a container sees them. An error is that of this platform alone.
  absl::StatusOr<Files> files;
};

// A layer as it was read, and what it should be.
struct Layer {
  // For an error's message.
  std::string name;
  // Null if the layer is missing.
  const Content* content = nullptr;
  // Empty if nothing says.
  std::string digest;
};

// DATA_LOSS if a layer is missing or damaged, or has another digest.
absl::StatusOr<Files> ApplyLayers(std::span<const Layer> layers);

absl::Status WrongDigest(std::string_view found);
inline absl::Status NoImageForLinux() { return absl::DataLossError("it lists no image for Linux"); }

// Sets the image's format, processor and environment.
void SetConfig(const ImageConfig& config, v1::ContainerImage* facts);

// Makes the image unknown if it has a layer that is no tar archive.
void NoteOtherLayers(const Manifest& manifest, v1::ContainerImage* facts);

// Keeps those of the variables, each NAME=VALUE, that bear on start-up.
void SetEnvironment(std::span<const std::string> variables, v1::ContainerImage* facts);

// The positions, ascending, of the platforms that hosts with these processors take.
std::vector<size_t> PlatformsFor(std::span<const std::string> hosts,
                                 std::span<const std::string_view> platforms);

}  // namespace launchgate
