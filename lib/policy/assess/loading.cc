#include "lib/policy/assess/loading.h"

#include <algorithm>

#include "lib/policy/assess/driver_versions.h"
#include "lib/policy/assess/memory.h"
#include "lib/policy/assess/volume.h"

namespace launchgate {
namespace {

constexpr DriverFault kGpuUnknownToDriver{Stage::kContext, "CUDA_ERROR_NO_DEVICE"};

// Whether a driver that seems too old surely is.
bool DriverIsKnown(const LaunchSpec& launch, Findings& findings) {
  if (launch.driver_may_be_newer) {
    findings.AddUnknown(
        "the driver's number does not settle which CUDA it supports; give the CUDA version that "
        "nvidia-smi shows");
  }
  return !launch.driver_may_be_newer;
}

// Returns whether the job's own driver may run this GPU at all.
bool CheckDriverRunsGpu(const KernelModel& model, const LaunchSpec& launch, Findings& findings) {
  const int job = launch.driver_cuda_version;
  const Architecture& gpu = model.architecture;
  if (job == 0 || job == model.device.driver_version) return true;
  const bool too_old = job < gpu.first_cuda && DriverIsKnown(launch, findings);
  if (too_old || (gpu.last_cuda != 0 && job > gpu.last_cuda)) {
    findings.AddAs(kGpuUnknownToDriver, Rule::DRIVER_VERSION, job,
                   too_old ? gpu.first_cuda : gpu.last_cuda);
    return false;
  }
  if (gpu.compute_capability == 0 &&
      (model.device.driver_version == 0 || job < model.device.driver_version)) {
    findings.AddUnknown("which drivers run this architecture is not known");
  }
  return true;
}

void CheckVersions(const KernelModel& model, const LaunchSpec& launch, Findings& findings) {
  const ModuleTraits& module = model.module;
  const int job = launch.driver_cuda_version;
  const int driver = job != 0 ? job : model.device.driver_version;
  // If the job's own driver has tried the module, its answer outranks any table.
  const bool tried = job == 0 && model.device.live;
  // A cubin needs a driver of its toolkit's major version.
  const int needed =
      std::max(module.toolkit_version / 10 * 10, module.zstd ? kFirstCudaWithZstd : 0);
  if (CheckDriverRunsGpu(model, launch, findings) && driver != 0 && driver < needed &&
      DriverIsKnown(launch, findings)) {
    if (tried && !module.too_new_for_driver) {
      findings.AddUnknown(
          "the cubin is from a later major release of CUDA than the driver, which reads it but "
          "is not promised to run it");
    } else {
      findings.Add(Rule::DRIVER_VERSION, driver, needed);
    }
  }
  const int newest = driver != 0 ? NewestPtx(driver) : 0;
  const bool refused = module.error == LoadError::kPtxVersion;
  if (tried ? refused
            : newest != 0 && module.ptx_version > newest && DriverIsKnown(launch, findings)) {
    findings.Add(Rule::PTX_VERSION, module.ptx_version, newest);
  } else if (refused) {
    findings.AddUnknown(
        "the PTX version is newer than the compiler here, and the job's driver may take it");
  }
}

}  // namespace

[[gnu::flatten]] void CheckModule(const KernelModel& model, const LaunchSpec& launch,
                                  Findings& findings) {
  if (model.device.compute_prohibited) {
    findings.Add(Rule::COMPUTE_PROHIBITED);
  }
  switch (model.module.error) {
    case LoadError::kNotAModule:
      return findings.Add(Rule::NOT_A_MODULE);
    case LoadError::kDamaged:
      return findings.Add(Rule::MODULE_DAMAGED);
    case LoadError::kNoImage:
      return findings.Add(Rule::NO_IMAGE);
    case LoadError::kCompile:
      CheckVersions(model, launch, findings);
      return findings.Add(Rule::MODULE_COMPILE);
    default:
      return CheckVersions(model, launch, findings);
  }
}

void CheckMemory(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions,
                 Assessment& out, Findings& findings) {
  const uint64_t available = std::min({model.device.total_memory_bytes, launch.memory_budget_bytes,
                                       conditions.free_bytes.value_or(UINT64_MAX)});
  const uint64_t globals = model.module.global_bytes;
  const uint64_t required = SaturatingSum(globals, out.local_bytes);
  out.available_bytes = available;
  if (FitsInFreeMemory(globals, available) == kReject) {
    findings.Add(Rule::GLOBAL_MEMORY, globals, available);
  }
  if (out.local_bytes != 0 && FitsInFreeMemory(required, available) == kReject) {
    const uint64_t for_share = SaturatingSum(
        globals,
        SaturatingProduct(model.kernel.local_bytes_per_thread, model.ResidentThreads(launch)));
    if (FitsInFreeMemory(for_share, available) == kReject) {
      findings.Add(Rule::LOCAL_MEMORY_RESERVATION, for_share, available);
    } else {
      findings.AddUnknown(
          "there is local memory for the job's share of the SMs but not for all of them: a green "
          "context reserves for all, and MPS only for the share");
    }
  }
  if (FitsInFreeMemory(required, conditions.free_bytes) == kUnknown) {
    findings.AddUnknown(
        "the GPU's free memory cannot be read: its driver is slow to answer, or there is no NVML "
        "and no context");
  } else if (available == UINT64_MAX && FitsInFreeMemory(required, std::nullopt) == kUnknown) {
    findings.AddUnknown(
        "the verdict rests on the GPU's memory, which the profile does not give; name a GPU "
        "model, or set memory_budget_bytes");
  }
}

}  // namespace launchgate
