#include "lib/module/image.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace launchgate {
namespace {

// Tegra's cubins are outside the promise of compatibility within a major version.
bool IsTegra(int sm) {
  constexpr std::array kTegra = {53, 62, 72, 87, 101};
  return std::ranges::binary_search(kTegra, sm);
}

auto Preference(const ImageKind& image) {
  return std::tuple(image.format == v1::MODULE_FORMAT_CUBIN, image.sm, image.suffix == 'a',
                    image.suffix == 'f');
}

}  // namespace

std::string TargetName(const ImageKind& image) {
  return absl::StrCat("sm_", image.sm, std::string_view(&image.suffix, image.suffix != 0 ? 1 : 0));
}

std::string WhyExcluded(const ImageKind& image, int compute_capability) {
  const bool cubin = image.format == v1::MODULE_FORMAT_CUBIN;
  if (!cubin && image.format != v1::MODULE_FORMAT_PTX) {
    return "it is intermediate code, which must be linked first";
  }
  if (image.sm == compute_capability) return "";
  if (image.suffix == 'a' || (cubin && IsTegra(image.sm))) {
    return absl::StrCat("it runs only on sm_", image.sm);
  }
  if (image.sm > compute_capability) return "it is for a newer GPU";
  if ((cubin || image.suffix == 'f') && image.sm / 10 != compute_capability / 10) {
    return absl::StrCat("it runs only on compute capability ", image.sm / 10, ".x");
  }
  return "";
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
