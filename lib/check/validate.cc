#include "lib/check/validate.h"

#include <algorithm>
#include <vector>

#include "launchgate/launch.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

// Facts and figures are copied for each use. The longest real facts hold a compiler's errors.
constexpr size_t kLargestFactsBytes = 64 << 10;
constexpr size_t kLargestFiguresBytes = 1024;

absl::Status ValidateImage(const v1::Workload& workload, const v1::ImageFacts& image) {
  const auto all_below = [](const auto& indices, uint32_t size) {
    return std::ranges::all_of(indices, [size](uint32_t index) { return index < size; });
  };
  if (image.kernel_names_size() != image.kernel_figures_size() ||
      !all_below(image.kernel_names(), workload.kernel_names_size()) ||
      !all_below(image.kernel_figures(), workload.kernel_figures_size())) {
    return absl::InvalidArgumentError("an image lists a kernel that the workload does not have");
  }
  if (image.module().ByteSizeLong() + image.unknown_reason().size() > kLargestFactsBytes) {
    return absl::InvalidArgumentError("an image's facts are too long");
  }
  for (const v1::ImageFacts& compiled : image.compiled()) {
    ABSL_RETURN_IF_ERROR(ValidateImage(workload, compiled));
  }
  return absl::OkStatus();
}

absl::Status ValidatePart(const v1::Workload& workload, const v1::Part& part) {
  if (!HasFacts(part)) {
    return absl::InvalidArgumentError("it has a digest in place of its facts");
  }
  if (part.has_container_image() &&
      std::cmp_greater_equal(part.container_image(), workload.container_images_size())) {
    return absl::InvalidArgumentError("it is in a container image that the workload does not have");
  }
  for (const v1::FatbinFacts& fatbin : part.fatbins()) {
    for (const v1::ImageFacts& image : fatbin.images()) {
      ABSL_RETURN_IF_ERROR(ValidateImage(workload, image));
    }
    for (const v1::RecordedKernel& kernel : fatbin.recorded_kernels()) {
      for (const v1::RecordedLaunch& recorded : kernel.launches()) {
        ABSL_RETURN_IF_ERROR(ParseLaunch(recorded.launch()).status());
      }
    }
  }
  return absl::OkStatus();
}

bool IsWithinLimits(const v1::ContainerImage& image) {
  size_t bytes = 0;
  for (const std::string& variable : image.environment()) bytes += variable.size();
  return bytes <= kLargestEnvironmentBytes && image.libcudas_size() <= kLongestLibcudaList &&
         std::ranges::all_of(image.libcudas(), [](const v1::Libcuda& libcuda) {
           return std::max({libcuda.branches_size(), libcuda.brands_size(),
                            libcuda.folders_size()}) <= kLongestLibcudaList;
         });
}

}  // namespace

absl::Status ValidateWorkload(const v1::Workload& workload) {
  if (workload.parts().empty()) return absl::InvalidArgumentError("the workload has no parts");
  for (const v1::Part& part : workload.parts()) {
    ABSL_RETURN_IF_ERROR(WithPrefix(Printable(part.path(), 200), ValidatePart(workload, part)));
  }
  if (workload.container_images_size() > kMostContainerImages ||
      !std::ranges::all_of(workload.container_images(), IsWithinLimits)) {
    return absl::InvalidArgumentError("the facts of the container images are too long");
  }
  for (const v1::KernelFacts& figures : workload.kernel_figures()) {
    if (figures.ByteSizeLong() > kLargestFiguresBytes) {
      return absl::InvalidArgumentError("a kernel's figures are too long");
    }
  }
  std::vector<bool> has_launch(workload.parts_size());
  for (const v1::BatchItem& item : workload.launches()) {
    const uint32_t part = item.module();
    if (part >= has_launch.size() || has_launch[part] ||
        workload.parts(part).kind() != v1::PART_KIND_TRITON_KERNEL) {
      return absl::InvalidArgumentError(
          "each of a workload's launches must be the only one of a part that is a Triton kernel");
    }
    has_launch[part] = true;
    ABSL_RETURN_IF_ERROR(ParseLaunch(item.launch()).status());
  }
  return absl::OkStatus();
}

}  // namespace launchgate
