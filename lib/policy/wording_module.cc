// The wording of the violations that come from the module: loading it, and the memory it needs.

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"
#include "lib/policy/assess/scope.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/wording.h"

namespace launchgate::wording {
namespace {

using absl::StrCat;

std::string Bytes(uint64_t bytes) { return StrCat(bytes, " bytes (", HumanBytes(bytes), ")"); }

std::string MemoryFix(const AssessedLaunch& at, const Finding& f, std::string_view rebuild) {
  const bool waiting_helps = ScopeOf(at.model, at.launch, f) == kNow;
  return StrCat(waiting_helps ? "wait until " : "use a GPU or a budget where ",
                Bytes(f.requested - f.limit), " more are free, or ", rebuild);
}

}  // namespace

Words LoadFailure(const AssessedLaunch& at, const Finding&) {
  return {at.resolved.module.failure().message(), at.resolved.module.failure().fix()};
}

Words PtxVersion(const AssessedLaunch& at, const Finding& f) {
  if (f.requested == 0) return LoadFailure(at, f);
  const int ptx = static_cast<int>(f.requested);
  const std::string otherwise =
      StrCat("ship a cubin for ", at.native_sm(), ", or ", UseNewerDriver(FirstCudaWithPtx(ptx)));
  if (f.limit == 0) return {LoadFailure(at, f).message, otherwise};
  const std::string newest = VersionText(static_cast<int64_t>(f.limit));
  return {StrCat("the PTX is .version ", VersionText(ptx), ", and the driver compiles at most ",
                 newest),
          StrCat("rebuild for PTX ", newest, " or older, ", otherwise)};
}

Words DriverVersion(const AssessedLaunch& at, const Finding& f) {
  const auto driver = static_cast<int>(f.requested);
  const auto limit = static_cast<int>(f.limit);
  const std::string unsupported =
      StrCat("a driver for CUDA ", VersionText(driver), " does not run ", at.native_sm());
  if (driver > limit) return {unsupported, StrCat("use ", DriverName(limit), " or earlier")};
  if (limit == at.model.architecture.first_cuda) {
    return {unsupported, StrCat("use ", DriverName(limit),
                                " or later; a forward-compatibility package cannot add a GPU")};
  }
  if (limit == kFirstCudaWithZstd) {
    return {StrCat("the fatbin is compressed with zstd, which a driver for CUDA ",
                   VersionText(driver), " cannot unpack"),
            "rebuild with nvcc --compress-mode=speed or none, or " + UseNewerDriver(limit)};
  }
  return {StrCat("the cubin was built with CUDA ", VersionText(at.model.module.toolkit_version),
                 ", and the driver is for CUDA ", VersionText(driver)),
          StrCat("rebuild with CUDA ", driver / 10, ", or ", UseNewerDriver(limit))};
}

Words KernelNotFound(const AssessedLaunch& at, const Finding&) {
  if (at.model.kernel.found) {
    return {StrCat("the kernel is relocatable code that needs ",
                   at.resolved.facts.unresolved_symbol(), ", which nothing defines"),
            HowToLink(at.resolved.facts.unresolved_symbol())};
  }
  const Kernels& others = at.resolved.module.kernels_in_other_images();
  if (const KernelList held = KernelsNamed(others, at.resolved.name);
      !held.empty() || (at.resolved.name.empty() && !others.empty())) {
    const auto& targets = (held.empty() ? others[0] : *held[0]).targets();
    return OnlyInOtherImages(at.native_sm(), {targets.begin(), targets.end()});
  }
  if (at.resolved.module.kernels().empty()) {
    return {"the module has no kernels", "pass a module with a __global__ function (a PTX .entry)"};
  }
  Words words{StrCat("the module has no kernel named \"", Printable(at.resolved.name, 200),
                     "\"; it has ", ListKernels(AllOf(at.resolved.module.kernels()))),
              "name one of the module's kernels"};
  if (const KernelList instances = InstancesOfTemplate(at.resolved.module, at.resolved.name);
      instances.size() > 1) {
    words.fix = "name one of " + ListKernels(instances);
  } else if (const v1::KernelFacts* near = NearestKernel(at.resolved.module, at.resolved.name)) {
    words.fix = StrCat("did you mean ", near->name());
    if (!near->demangled_name().empty()) absl::StrAppend(&words.fix, " (", ShortName(*near), ")");
    words.fix += '?';
  }
  return words;
}

Words GlobalMemory(const AssessedLaunch& at, const Finding& f) {
  return {StrCat("the module's globals take ", Bytes(f.requested), " at load, and ", Bytes(f.limit),
                 " are available"),
          MemoryFix(at, f, "rebuild with smaller __device__ arrays")};
}

Words LocalReservation(const AssessedLaunch& at, const Finding& f) {
  const uint64_t threads = at.model.ResidentThreads(at.launch);
  const uint64_t room = f.limit - std::min(f.limit, at.model.module.global_bytes);
  return {StrCat("the driver reserves ", at.model.kernel.local_bytes_per_thread,
                 " bytes of local memory for each of the ", threads,
                 " threads that the SMs hold, whatever the grid; with globals that is ",
                 Bytes(f.requested), ", and ", Bytes(f.limit), " are available"),
          MemoryFix(at, f,
                    StrCat("rebuild with at most ", std::max(room / threads, kDefaultStackBytes),
                           " local bytes a thread"))};
}

Words LocalPerThread(const AssessedLaunch&, const Finding& f) {
  return {StrCat(f.requested, " bytes of local memory a thread are over the limit of ", f.limit),
          StrCat("rebuild with ", f.requested - f.limit,
                 " bytes less: move large arrays to global memory")};
}

}  // namespace launchgate::wording
