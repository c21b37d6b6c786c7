#include "lib/policy/image.h"

#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/architectures.h"

namespace launchgate {
namespace {

// Thor's name in CUDA 12, and from CUDA 13 on.
constexpr int kOldThor = 101;
constexpr int kThor = 110;

// Cubins and `f` targets carry over within a family, which but for Thor is a major version.
int FamilyOf(int sm) { return CurrentName(sm) / 10; }

auto Preference(const ImageKind& image) {
  return std::tuple(image.format == v1::MODULE_FORMAT_CUBIN, image.sm, image.suffix == 'a',
                    image.suffix == 'f');
}

}  // namespace

int CurrentName(int sm) { return sm == kOldThor ? kThor : sm; }

std::string TargetName(const ImageKind& image) {
  return absl::StrCat("sm_", image.sm, std::string_view(&image.suffix, image.suffix != 0 ? 1 : 0));
}

ImageKind ParseTarget(v1::ModuleFormat format, std::string_view target) {
  ImageKind image{format};
  if (target.ends_with('a') || target.ends_with('f')) {
    image.suffix = target.back();
    target.remove_suffix(1);
  }
  uint16_t sm = 0;
  if (absl::ConsumePrefix(&target, "sm_") && absl::SimpleAtoi(target, &sm)) image.sm = sm;
  return image;
}

std::string WhyExcluded(const ImageKind& image, int compute_capability) {
  const bool cubin = image.format == v1::MODULE_FORMAT_CUBIN;
  if (!cubin && image.format != v1::MODULE_FORMAT_PTX) {
    return "it is intermediate code, which must be linked first";
  }
  if (image.sm == compute_capability) return "";
  if (!cubin && CurrentName(image.sm) == compute_capability) return "";
  if (image.suffix == 'a' || (cubin && ArchitectureOf(image.sm).tegra)) {
    return absl::StrCat("it runs only on sm_", image.sm);
  }
  if (image.sm > compute_capability) return "it is for a newer GPU";
  if ((cubin || image.suffix == 'f') && FamilyOf(image.sm) != FamilyOf(compute_capability)) {
    if (image.sm == kOldThor) return "it runs only on Thor (sm_101 or sm_110)";
    if (compute_capability == kOldThor) return "Thor is of another family";
    return absl::StrCat("it runs only on compute capability ", FamilyOf(image.sm), ".x");
  }
  if (MayRunOnTegra(image, compute_capability)) {
    return "it is a desktop GPU's, which a Jetson is not promised to run";
  }
  return "";
}

bool MayRunOnTegra(const ImageKind& image, int compute_capability) {
  return image.format == v1::MODULE_FORMAT_CUBIN && image.suffix != 'a' &&
         image.sm < compute_capability && FamilyOf(image.sm) == FamilyOf(compute_capability) &&
         ArchitectureOf(compute_capability).tegra && !ArchitectureOf(image.sm).tegra;
}

std::optional<size_t> ChooseImage(std::span<const ImageKind> images, int compute_capability) {
  std::optional<size_t> best;
  for (size_t i = 0; i < images.size(); ++i) {
    if (WhyExcluded(images[i], compute_capability).empty() &&
        (!best.has_value() || Preference(images[i]) > Preference(images[*best]))) {
      best = i;
    }
  }
  return best;
}

}  // namespace launchgate
