#include "lib/admission/workload_limits.h"

#include "absl/strings/str_cat.h"
#include "lib/api/errors.h"
#include "lib/base/arithmetic.h"

namespace launchgate {

absl::Status CheckWorkloadSize(const Options& options, const v1::CheckWorkloadRequest& request) {
  const v1::Workload& workload = request.workload();
  uint64_t fatbins = 0;
  uint64_t path_bytes = 0;
  uint64_t launches = 0;
  for (const v1::Part& part : workload.parts()) {
    for (const v1::FatbinFacts& fatbin : part.fatbins()) {
      for (const auto& kernel : fatbin.recorded_kernels()) launches += kernel.launches_size();
    }
    fatbins += part.fatbins_size();
    path_bytes += part.path().size() + 1;
  }
  uint64_t name_bytes = 0;
  for (const std::string& name : workload.kernel_names()) name_bytes += name.size() + 1;
  uint64_t kernel_glob_bytes = 0;
  for (const std::string& glob : request.options().ignore_kernels())
    kernel_glob_bytes += glob.size() + 1;
  uint64_t image_bytes = 0;
  for (const v1::ContainerImage& image : workload.container_images()) {
    image_bytes += image.ByteSizeLong() + request.options().ByteSizeLong() + 1;
  }
  struct Bound {
    std::string_view what;
    uint64_t size;
    uint64_t times_max_batch;
  };
  // A PyTorch environment with NVIDIA's libraries has 40 parts, 31,000 fatbins and 6,000 figures.
  for (const Bound& bound :
       {Bound{"parts", static_cast<uint64_t>(workload.parts_size()), 1},
        Bound{"fatbins", fatbins, 20}, Bound{"recorded launches", launches, 1},
        Bound{"kernel figures", static_cast<uint64_t>(workload.kernel_figures_size()), 10},
        Bound{"bytes of container images and their options", image_bytes, 10},
        // Each glob is matched against each path, and each part is told of the other options.
        Bound{"bytes of paths times bytes of options",
              SaturatingProduct(path_bytes, request.options().ByteSizeLong()), 100'000},
        Bound{"bytes of kernel names times bytes of their globs",
              SaturatingProduct(name_bytes, kernel_glob_bytes), 100'000}}) {
    const uint64_t most = SaturatingProduct(options.max_batch, bound.times_max_batch);
    if (bound.size <= most) continue;
    return WithLimit(absl::OutOfRangeError(absl::StrCat("the workload has ", bound.size, " ",
                                                        bound.what, ", over the limit of ", most,
                                                        " (", FlagOf(v1::LIMIT_BATCH_ITEMS), ")")),
                     v1::LIMIT_BATCH_ITEMS, options.max_batch);
  }
  return absl::OkStatus();
}

}  // namespace launchgate
