#include "lib/run/start_problems.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/check/driver_need.h"
#include "lib/check/libcuda_fit.h"
#include "lib/run/device_problems.h"
#include "lib/run/libcuda_search.h"
#include "lib/workload/image/libcuda_reader.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;

constexpr char kJit[] = "libnvidia-ptxjitcompiler.so.1";

v1::Libcuda ReadLibcudaFile(const std::string& path) {
  Budget budget({});
  const absl::StatusOr<std::shared_ptr<Input>> input = Input::Open(path, budget);
  v1::Libcuda libcuda =
      input.ok() ? ReadLibcuda(**input, path).value_or(v1::Libcuda()) : v1::Libcuda();
  libcuda.set_path(Printable(path));
  libcuda.set_version(LibcudaVersionInName(path));
  return libcuda;
}

std::optional<NodeDriver> DriverOf(const NodeFacts& node) {
  const std::vector<uint32_t> numbers = VersionNumbers(node.driver_version);
  if (numbers.empty()) return std::nullopt;
  v1::DriverVersion driver;
  driver.set_version(node.driver_version);
  driver.set_cuda_version(VersionText(CudaOfBranch(static_cast<int>(numbers[0]))));
  return NodeDriver::Of(driver);
}

// For a node on which the job found no libcuda of the kernel driver's.
std::string HowToGetLibcuda(const NodeFacts& node) {
  if (node.driver_version.empty()) return std::string(kAskForGpus);
  return StrCat(
      "install the libraries of driver ", node.driver_version,
      "; for a container, ask for a GPU, and have `compute` in NVIDIA_DRIVER_CAPABILITIES");
}

// Explains the problems of a process that has loaded a libcuda.
class LoadedLibcuda {
 public:
  // `runtime` is the binary that tried to start CUDA.
  LoadedLibcuda(const ProcessSetup& setup, Node& node, const std::string& runtime)
      : setup_(setup),
        node_(node.Facts()),
        runtime_(runtime),
        runtime_release_(node.RuntimeIn(runtime)),
        driver_(DriverOf(node_)),
        libcuda_(ReadLibcudaFile(setup.libcuda_file)),
        loading_(WhyLibcudaWasLoaded(setup)) {}

  v1::Diagnosis Stub() const {
    return OfMisfit(v1::PROBLEM_STUB_LIBRARY, MisfitOfStub(), HowToGetLibcuda(node_));
  }

  v1::Diagnosis Mismatch() const {
    std::optional<LibcudaMisfit> misfit;
    if (driver_.has_value()) misfit = FindMisfit(libcuda_, *driver_, nullptr, false);
    // The driver has given its verdict, so what the rules leave open is settled.
    if (!misfit.has_value() || !misfit->is_certain) {
      misfit = {.what_is_wrong =
                    StrCat("does not run on ",
                           driver_.has_value() ? driver_->title : "the node's kernel driver")};
    }
    return OfMisfit(v1::PROBLEM_DRIVER_MISMATCH, *misfit, HowToMatchKernelDriver());
  }

  v1::Diagnosis CompatNotSupported() const {
    return OfMisfit(v1::PROBLEM_COMPAT_NOT_SUPPORTED, MisfitOfBrand(/*is_consumer=*/false),
                    HowToMatchKernelDriver());
  }

  v1::Diagnosis RuntimeTooNew(int needed) const {
    const std::string message =
        StrCat("the job's runtime is of CUDA ", runtime_release_, ", and ", LibcudaTitle(libcuda_),
               " is for CUDA ", VersionText(setup_.libcuda_cuda));
    if (driver_.has_value() && driver_->cuda >= needed) {
      return Diagnose(v1::PROBLEM_RUNTIME_TOO_NEW,
                      StrCat(message, ", although the node has ", driver_->title),
                      HowToLoadNodesOwn(HowToGetLibcuda(node_)));
    }
    return Diagnose(
        v1::PROBLEM_RUNTIME_TOO_NEW, message,
        StrCat("install the job's builds for CUDA ", setup_.libcuda_cuda / 10, ", or use ",
               DriverName(needed),
               " or later; on a data-centre GPU that driver's cuda-compat package also does"));
  }

  v1::Diagnosis MissingJit() const {
    const std::vector<FoundLibrary> found = FindDriverLibrary(setup_, kJit);
    const bool is_damaged = !found.empty() && found[0].is_searched && found[0].file.empty();
    return Diagnose(
        v1::PROBLEM_NO_JIT,
        StrCat("the driver cannot compile PTX: ",
               is_damaged ? StrCat(found[0].folder, "/", kJit, " is empty or damaged")
                          : StrCat("it finds no ", kJit, " that it can load")),
        StrCat(is_damaged ? "remove that file, and " : "", "put the ", kJit, " that comes with ",
               LibcudaTitle(libcuda_),
               " on the loader's path; or build the code for this GPU, so that it needs no JIT"));
  }

  v1::Diagnosis Diagnose(v1::Problem problem, std::string_view message,
                         std::string_view fix) const {
    return AddSetup(MakeDiagnosis(problem, message, fix));
  }

  // Adds the process's libcuda, kernel driver and runtime.
  v1::Diagnosis AddSetup(v1::Diagnosis diagnosis) const {
    v1::DriverSetup& setup = *diagnosis.mutable_setup();
    setup.set_kernel_driver_version(node_.driver_version);
    if (runtime_release_ != 0) setup.set_runtime(Printable(runtime_));
    setup.set_runtime_release(runtime_release_);
    if (setup_.libcuda_file.empty()) return diagnosis;
    setup.set_libcuda(libcuda_.path());
    setup.set_libcuda_version(libcuda_.version());
    if (setup_.libcuda_cuda != 0) setup.set_libcuda_cuda_version(VersionText(setup_.libcuda_cuda));
    setup.set_why_loaded(loading_.message);
    return diagnosis;
  }

 private:
  v1::Diagnosis OfMisfit(v1::Problem problem, const LibcudaMisfit& misfit,
                         std::string_view otherwise) const {
    return Diagnose(problem, misfit.Message("the job loads " + LibcudaTitle(libcuda_)),
                    HowToLoadNodesOwn(otherwise));
  }

  // `otherwise` is the fix for a node that has no libcuda of its kernel driver's version.
  std::string HowToLoadNodesOwn(std::string_view otherwise) const {
    const std::vector<FoundLibrary> found = FindDriverLibrary(setup_, kLibcudaSoname);
    const auto own = std::ranges::find_if(found, [&](const FoundLibrary& each) {
      return !node_.driver_version.empty() && each.file != setup_.libcuda_file &&
             LibcudaVersionInName(each.file) == node_.driver_version;
    });
    if (own == found.end()) {
      const bool can_undo = !loading_.fix.empty() && !IsInstalledDriver();
      return StrCat(can_undo ? loading_.fix + "; if the job then finds no libcuda, " : "",
                    otherwise);
    }
    if (loading_.fix.empty()) {
      return StrCat("put ", own->folder,
                    ", which has the node's own libcuda, first in LD_LIBRARY_PATH");
    }
    return StrCat(loading_.fix, own->is_searched ? "" : ", and " + AddToLibraryPath(own->folder),
                  ", so that the job loads the node's own ", own->file);
  }

  // A driver's installation has NVML beside its libcuda, and neither cuda-compat nor the stubs do.
  bool IsInstalledDriver() const {
    std::error_code error;
    return fs::exists(fs::path(setup_.libcuda_file).replace_filename("libnvidia-ml.so.1"), error);
  }

  std::string HowToMatchKernelDriver() const {
    return IsInstalledDriver()
               ? "if the node's driver was upgraded, reboot the node to load the new "
                 "kernel module; in a container, remove the driver's libraries from the image"
               : HowToGetLibcuda(node_);
  }

  const ProcessSetup& setup_;
  const NodeFacts node_;
  const std::string& runtime_;
  const int runtime_release_;
  const std::optional<NodeDriver> driver_;
  const v1::Libcuda libcuda_;
  const Words loading_;
};

}  // namespace

std::optional<v1::Diagnosis> DiagnoseMissingDriver(const ProcessSetup& setup, Node& this_node) {
  std::string message = StrCat("the loader finds no ", absl::StrJoin(setup.asked_names, " or "));
  for (const std::string& name : setup.asked_names) {
    const std::vector<FoundLibrary> found = FindDriverLibrary(setup, name);
    if (found.empty() || !found[0].is_searched) continue;
    if (!found[0].file.empty()) return std::nullopt;
    message = StrCat(found[0].folder, "/", fs::path(name).filename().native(),
                     " is empty, a broken link or for another processor");
  }
  const NodeFacts node = this_node.Facts();
  const std::vector<FoundLibrary> others = FindDriverLibrary(setup, kLibcudaSoname);
  const auto other =
      std::ranges::find_if(others, [](const FoundLibrary& each) { return !each.file.empty(); });
  std::string fix = HowToGetLibcuda(node);
  if (other != others.end()) {
    fix = setup.asked_names.contains(kLibcudaSoname)
              ? StrCat("put ", other->folder, ", which has a libcuda, first in LD_LIBRARY_PATH")
              : StrCat("open ", kLibcudaSoname, ", which is in ", other->folder,
                       ", or make the missing name a link to that file");
  }
  if (node.driver_version.empty()) message += ", and no NVIDIA kernel driver is seen";
  v1::Diagnosis diagnosis = MakeDiagnosis(v1::PROBLEM_NO_DRIVER, message, fix);
  diagnosis.mutable_setup()->set_kernel_driver_version(node.driver_version);
  return diagnosis;
}

std::optional<v1::Diagnosis> DiagnoseRuntimes(const ProcessSetup& setup, Node& node) {
  if (setup.libcuda_cuda == 0) return std::nullopt;
  for (const std::string& binary : setup.unstarted) {
    v1::Part part;
    part.set_cuda_runtime(node.RuntimeIn(binary));
    if (const int needed = NeedOfRuntime(part).cuda; needed > setup.libcuda_cuda) {
      return LoadedLibcuda(setup, node, binary).RuntimeTooNew(needed);
    }
  }
  return std::nullopt;
}

v1::Diagnosis DiagnoseInit(CUresult error, const ProcessSetup& setup, Node& node) {
  if (error == CUDA_ERROR_NOT_INITIALIZED && setup.forked_after_init) {
    return MakeDiagnosis(
        v1::PROBLEM_FORKED,
        "the process was forked after its parent had started CUDA, and cannot use a GPU",
        "start the process afresh (Python's `spawn` method), or fork before any "
        "call of CUDA, even one that only counts the GPUs");
  }
  const LoadedLibcuda loaded(setup, node, setup.starter);
  switch (error) {
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
      return loaded.AddSetup(DiagnoseNoDevice(error, setup.visible_devices, node.Facts()));
    case CUDA_ERROR_STUB_LIBRARY:
      return loaded.Stub();
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return loaded.Mismatch();
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return loaded.CompatNotSupported();
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return loaded.Diagnose(
          v1::PROBLEM_OTHER, "a service that the GPUs need is not running",
          "on a node with NVSwitches, start the nvidia-fabricmanager of the kernel "
          "driver's version");
    default:
      return loaded.Diagnose(
          v1::PROBLEM_OTHER, "the driver does not start, and does not say why",
          StrCat("check that the job can open /dev/nvidia-uvm; ", kSeeKernelLog));
  }
}

std::optional<v1::Diagnosis> DiagnoseForeignJit(const ProcessSetup& setup) {
  const std::string_view version = LibcudaVersionInName(setup.libcuda_file);
  if (version.empty()) return std::nullopt;
  const std::vector<FoundLibrary> found = FindDriverLibrary(setup, kJit);
  if (found.empty() || !found[0].is_searched) return std::nullopt;
  const std::string& jit = found[0].file;
  if (jit.empty() || jit.ends_with(kJit) || jit.ends_with(version)) return std::nullopt;
  return MakeDiagnosis(
      v1::PROBLEM_NO_JIT,
      StrCat("libcuda ", version, " has no JIT library of its own, and may crash in ", jit),
      StrCat("put the ", kJit, " of version ", version, " beside ", setup.libcuda_file));
}

bool IsMissingJit(CUresult error) {
  return error == CUDA_ERROR_JIT_COMPILER_NOT_FOUND || error == CUDA_ERROR_JIT_COMPILATION_DISABLED;
}

v1::Diagnosis DiagnoseJit(CUresult error, const ProcessSetup& setup, Node& node) {
  if (error == CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
    return LoadedLibcuda(setup, node, setup.starter).MissingJit();
  }
  return MakeDiagnosis(
      v1::PROBLEM_NO_JIT, "the code needs the JIT, which is turned off",
      "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT, or build the code for this GPU");
}

}  // namespace launchgate
