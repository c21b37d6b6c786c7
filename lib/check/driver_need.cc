#include "lib/check/driver_need.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/architectures.h"
#include "lib/base/text.h"
#include "lib/check/compilers.h"
#include "lib/check/driver_calls.h"
#include "lib/check/known_libraries.h"
#include "lib/check/part_index.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

std::string Reason(const DriverNeed& need) {
  const std::string version = VersionText(need.version);
  switch (need.cause) {
    case DriverNeed::kToolkit:
      return "built with CUDA " + version;
    case DriverNeed::kRuntime:
      return absl::StrCat("links the runtime of CUDA ", need.version / 10);
    case DriverNeed::kDriverCall:
      return absl::StrCat("imports ", NewestDriverCall(*need.part).symbol);
    case DriverNeed::kCompiler:
      return "a run-time compiler from CUDA " + version;
    case DriverNeed::kZstd:
      return "fatbins compressed with zstd";
    case DriverNeed::kPtx:
      return absl::StrCat("PTX ", version, " for the JIT");
    default:
      return absl::StrCat("the first that runs sm_", need.version);
  }
}

}  // namespace

v1::DriverNeed DriverNeed::ToMessage() const {
  v1::DriverNeed message;
  if (cuda == 0) return message;
  message.set_branch(FirstBranchFor(cuda));
  message.set_cuda_version(VersionText(cuda));
  message.set_reason(Reason(*this));
  if (part != nullptr) message.set_path(Printable(part->path()));
  return message;
}

DriverNeed NeedOfToolkit(const v1::Part& part, int toolkit) {
  return {toolkit / 10 * 10, DriverNeed::kToolkit, toolkit, &part};
}

DriverNeed NeedOfImage(const v1::Part& part, const v1::ImageFacts& image) {
  DriverNeed need = NeedOfToolkit(part, ParseVersion(image.module().toolkit_version()));
  if (const int ptx = ParseVersion(image.module().ptx_version()); ptx != 0) {
    need.Raise({FirstCudaWithPtx(ptx), DriverNeed::kPtx, ptx, &part});
  }
  if (image.module().zstd_compressed()) {
    need.Raise({kFirstCudaWithZstd, DriverNeed::kZstd, 0, &part});
  }
  return need;
}

DriverNeed NeedOfRuntime(const v1::Part& part) {
  const int cuda = static_cast<int>(std::min(part.cuda_runtime(), 99U)) * 10;
  return {cuda, DriverNeed::kRuntime, cuda, &part};
}

DriverNeed NeedOfHostCode(const v1::Part& part) {
  DriverNeed need = NeedOfRuntime(part);
  const int call = NewestDriverCall(part).cuda;
  need.Raise({call, DriverNeed::kDriverCall, call, &part});
  // XLA's own kernels set its driver.
  if (const auto compiler = CompilerOf(part); compiler && compiler->kind != CompilerKind::kXla) {
    need.Raise({compiler->cuda / 10 * 10, DriverNeed::kCompiler, compiler->cuda, &part});
  }
  return need;
}

PartNeed::PartNeed(const v1::Part& part)
    : is_nvidia_(IsNvidiaLibrary(part.soname()) && !part.has_recording()),
      sure_(NeedOfHostCode(part)) {}

void PartNeed::Add(const v1::FatbinFacts& fatbin, const DriverNeed& need) {
  if (!is_nvidia_ && !fatbin.bare()) {
    // Where the runtime needs the same driver, the code is the better reason to give.
    if (need.cuda == sure_.cuda && sure_.cause == DriverNeed::kRuntime) sure_ = need;
    sure_.Raise(need);
  } else if (!least_picked_.has_value() || need.cuda < least_picked_->cuda) {
    least_picked_ = need;
  }
}

void PartNeed::AddChosen(const v1::FatbinFacts& fatbin, const v1::ImageFacts& image,
                         const DriverNeed& need) {
  Add(fatbin, need);
  if (!fatbin.bare()) return;
  for (const uint32_t kernel : image.kernel_names()) {
    DriverNeed& least = by_bare_kernel_.try_emplace(kernel, need).first->second;
    if (need.cuda < least.cuda) least = need;
  }
}

DriverNeed PartNeed::Total() const {
  DriverNeed need = least_picked_.value_or(DriverNeed());
  need.Raise(sure_);
  for (const auto& [kernel, own] : by_bare_kernel_) need.Raise(own);
  return need;
}

DriverNeed NeedOfGpu(int compute_capability) {
  return {ArchitectureOf(compute_capability).first_cuda, DriverNeed::kGpu, compute_capability};
}

DriverNeed LeastNeedOfPart(const v1::Part& part) {
  PartNeed need(part);
  for (const v1::FatbinFacts& fatbin : part.fatbins()) {
    std::optional<DriverNeed> least;
    for (const v1::ImageFacts& image : fatbin.images()) {
      if (!HasKernels(image)) continue;
      const DriverNeed own = NeedOfImage(part, image);
      if (!least.has_value() ||
          std::pair(own.cuda, own.cause) < std::pair(least->cuda, least->cause))
        least = own;
    }
    if (least.has_value()) need.Add(fatbin, *least);
  }
  return need.Total();
}

}  // namespace launchgate
