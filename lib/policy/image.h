// Which of a module's images the driver takes for a GPU.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

struct ImageKind {
  v1::ModuleFormat format = v1::MODULE_FORMAT_UNSPECIFIED;
  // Major * 10 + minor, like every compute capability here.
  int sm = 0;
  // 'a' for one architecture only, 'f' for one family, otherwise 0.
  char suffix = 0;
};

// The number that CUDA 13 gives a target: 110 for Thor's 101, and any other unchanged.
int CurrentName(int sm);

// "sm_90a"
std::string TargetName(const ImageKind& image);

// The inverse. Its `sm` is 0 for any other text.
ImageKind ParseTarget(v1::ModuleFormat format, std::string_view target);

// Why the driver would not take an image for a compute capability; empty if it would.
std::string WhyExcluded(const ImageKind& image, int compute_capability);

// Whether an image is excluded only for want of a promise. Some drivers run a desktop GPU's cubin
// on a Jetson of the same major version, and some do not.
bool MayRunOnTegra(const ImageKind& image, int compute_capability);

// A cubin before any PTX, then the newest target, then the most specific, then the first.
std::optional<size_t> ChooseImage(std::span<const ImageKind> images, int compute_capability);

}  // namespace launchgate
