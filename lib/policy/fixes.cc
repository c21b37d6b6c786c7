#include "lib/policy/fixes.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/base/architectures.h"
#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {

std::string RebuildWith(std::string_view target) {
  const std::string_view number = absl::StripPrefix(target, "sm_");
  int sm = 0;
  std::from_chars(number.begin(), number.end(), sm);
  return absl::StrCat("rebuild with -gencode arch=compute_", number, ",code=", target,
                      sm < kOldestTarget ? " (with CUDA 12 or older)" : "");
}

std::string AddCodeFor(std::string_view gpu, const std::vector<std::string>& targets) {
  const bool all_specific =
      !targets.empty() && std::ranges::all_of(targets, [](const std::string& target) {
        return target.ends_with('a') || target.ends_with('f');
      });
  if (!all_specific) return RebuildWith(gpu) + ", or add PTX for that target or an older one";
  return absl::StrCat(
      "code that is built only for ", targets.front(),
      " mostly uses instructions that other GPUs lack",
      targets.front() == "sm_90a" ? " (Hopper's wgmma)" : "",
      ", so rebuilding may be impossible: this path must then be turned off on ", gpu,
      ", by the library's flag or choice of backend. If the source does support it, ",
      RebuildWith(gpu));
}

std::string HowToLink(std::string_view symbol) {
  if (symbol.starts_with("cuda") || symbol.starts_with("__cuda")) {
    return "dynamic parallelism and other calls of the CUDA runtime in a kernel need the device "
           "runtime: link with cudadevrt (nvcc -rdc=true -dlink -lcudadevrt, or libcudadevrt.a "
           "given to nvJitLink or cuLinkAddFile), and pass the result";
  }
  if (symbol.starts_with("__nv_")) return "link in libdevice before making the PTX";
  return "link the device code with its definition (nvcc -dlink), and pass the result";
}

std::string DriverName(int cuda) {
  const int branch = FirstBranchFor(cuda);
  if (branch == 0) return "a driver for CUDA " + VersionText(cuda);
  return absl::StrCat("driver ", branch, " (CUDA ", VersionText(cuda), ")");
}

std::string UseNewerDriver(int cuda) {
  if (NewestPtx(cuda) == 0) return "use a newer driver";
  return absl::StrCat(
      "use ", DriverName(cuda),
      " or later. On a data-centre GPU the forward-compatibility package (cuda-compat-", cuda / 10,
      "-", cuda % 10,
      " or later) also does; if the job has one outside a container image, give its version as "
      "driver_cuda_version");
}

Words OnlyInOtherImages(std::string_view gpu, const std::vector<std::string>& targets) {
  return {absl::StrCat("the kernel is only in the code for ", absl::StrJoin(targets, ", "),
                       ", which the driver does not take for ", gpu),
          absl::StrCat("run it on such a GPU, or turn this path off on ", gpu,
                       ": an __CUDA_ARCH__ guard or the build left the kernel out. If the source "
                       "does support it, ",
                       RebuildWith(gpu))};
}

}  // namespace launchgate
