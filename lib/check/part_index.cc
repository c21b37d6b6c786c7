#include "lib/check/part_index.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/check/known_libraries.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

constexpr size_t kLastBit = 63;

}  // namespace

ImageKinds KindsOf(const v1::FatbinFacts& fatbin) {
  ImageKinds kinds;
  for (const v1::ImageFacts& image : fatbin.images()) kinds.push_back(KindOf(image));
  return kinds;
}

std::string TargetText(const ImageKind& target) {
  if (target.format == v1::MODULE_FORMAT_CUBIN) return TargetName(target);
  return absl::StrCat(target.format == v1::MODULE_FORMAT_PTX ? "PTX " : "LTO ", TargetName(target));
}

ImageKind ParseTargetText(std::string_view text) {
  if (absl::ConsumePrefix(&text, "PTX ")) return ParseTarget(v1::MODULE_FORMAT_PTX, text);
  if (absl::ConsumePrefix(&text, "LTO ")) return ParseTarget(v1::MODULE_FORMAT_LTO, text);
  return ParseTarget(v1::MODULE_FORMAT_CUBIN, text);
}

std::string TargetsText(std::span<const ImageKind> targets) {
  return absl::StrJoin(targets, ", ", [](std::string* text, const ImageKind& target) {
    *text += TargetText(target);
  });
}

int ToolkitOf(const v1::Part& part) {
  int of_cubins = 0;
  int ptx = 0;
  for (const v1::FatbinFacts& fatbin : part.fatbins()) {
    for (const v1::ImageFacts& image : fatbin.images()) {
      of_cubins = std::max(of_cubins, ParseVersion(image.module().toolkit_version()));
      // nvcc writes the newest PTX that it knows. Bare PTX can be from any tool.
      if (!fatbin.bare()) ptx = std::max(ptx, ParseVersion(image.module().ptx_version()));
    }
  }
  return of_cubins != 0 || ptx == 0 ? of_cubins : FirstCudaWithPtx(ptx);
}

PartIndex::PartIndex(const v1::Workload& workload, uint32_t number)
    : number(number), part(&workload.parts(number)), toolkit(ToolkitOf(*part)) {
  for (const v1::FatbinFacts& fatbin : part->fatbins()) {
    const ImageKinds& own = kinds.emplace_back(KindsOf(fatbin));
    targets.insert(targets.end(), own.begin(), own.end());
  }
  std::ranges::sort(targets, std::less(), TargetOrder);
  targets.erase(std::ranges::unique(targets, std::equal_to(), TargetOrder).begin(), targets.end());
  for (const v1::FatbinFacts& fatbin : part->fatbins()) {
    TargetSet built_for = 0;
    for (const v1::ImageFacts& image : fatbin.images()) {
      if (!fatbin.bare()) built_for |= SetOf(KindOf(image));
    }
    for (const v1::ImageFacts& image : fatbin.images()) {
      all_kernels_read &= !image.kernels_not_read();
      const TargetSet target = SetOf(KindOf(image));
      for (int i = 0; i < image.kernel_names_size(); ++i) {
        Kernel& kernel = kernels[image.kernel_names(i)];
        kernel.held_in |= target;
        kernel.built_for |= built_for;
        const v1::Stub stub = workload.kernel_figures(image.kernel_figures(i)).stub();
        if (stub == v1::STUB_UNSPECIFIED) kernel.works_in |= target;
        kernel.has_loud_stub |= stub != v1::STUB_UNSPECIFIED && stub != v1::STUB_RETURNS;
      }
    }
  }
  is_nvidia = !all_kernels_read || IsNvidiaLibrary(part->soname());
}

PartIndex::TargetSet PartIndex::SetOf(const ImageKind& target) const {
  const size_t at =
      std::ranges::lower_bound(targets, TargetOrder(target), std::less(), TargetOrder) -
      targets.begin();
  return TargetSet{1} << std::min(at, kLastBit);
}

std::vector<ImageKind> PartIndex::TargetsIn(TargetSet set) const {
  std::vector<ImageKind> found;
  for (size_t i = 0; i < targets.size() && i <= kLastBit; ++i) {
    if ((set >> i & 1) != 0) found.push_back(targets[i]);
  }
  return found;
}

}  // namespace launchgate
