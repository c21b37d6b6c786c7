// The driver calls that launchgate makes.

#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <span>
#include <string_view>
#include <utility>

#include "tests/fakes/compile.h"
#include "tests/fakes/control.h"
#include "tests/fakes/occupancy.h"
#include "tests/fakes/process.h"

namespace launchgate::fakes {
namespace {

CUresult Init(unsigned /*flags*/) {
  const Machine machine = ReadMachine();
  if (machine.fault == "init_error") return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  if (machine.fault == "compat_error") return CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
  if (process.initialized && process.initialized_by != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  const char* filter = std::getenv("CUDA_VISIBLE_DEVICES");
  process.visible.clear();
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.fault != "lost" && (filter == nullptr || std::strstr(filter, gpu.uuid.c_str()))) {
      process.visible.push_back(gpu.uuid);
    }
  }
  // Before driver 570, a process that may see a MIG instance sees one, and nothing else.
  const auto instance = std::ranges::find_if(
      process.visible, [](const std::string& uuid) { return uuid.starts_with("MIG-"); });
  if (machine.driver_api_version < 12080 && instance != process.visible.end()) {
    process.visible = {*instance};
  }
  if (process.visible.empty()) return CUDA_ERROR_NO_DEVICE;
  if (!process.initialized) OpenHandle("nvidiactl");
  process.initialized = true;
  process.initialized_by = getpid();
  return CUDA_SUCCESS;
}

CUresult DriverGetVersion(int* version) {
  *version = ReadMachine().driver_api_version;
  return CUDA_SUCCESS;
}

CUresult GetErrorName(CUresult error, const char** name) {
#define NAMED(error) \
  {                  \
    error, #error    \
  }
  static const std::map<CUresult, const char*> names = {
      NAMED(CUDA_ERROR_ASSERT),
      NAMED(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE),
      NAMED(CUDA_ERROR_ECC_UNCORRECTABLE),
      NAMED(CUDA_ERROR_JIT_COMPILER_NOT_FOUND),
      NAMED(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE),
      NAMED(CUDA_ERROR_DEVICE_UNAVAILABLE),
      NAMED(CUDA_ERROR_FILE_NOT_FOUND),
      NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
      NAMED(CUDA_ERROR_INVALID_HANDLE),
      NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES),
      NAMED(CUDA_ERROR_INVALID_CLUSTER_SIZE),
      NAMED(CUDA_ERROR_INVALID_CONTEXT),
      NAMED(CUDA_ERROR_INVALID_DEVICE),
      NAMED(CUDA_ERROR_INVALID_IMAGE),
      NAMED(CUDA_ERROR_INVALID_PTX),
      NAMED(CUDA_ERROR_INVALID_VALUE),
      NAMED(CUDA_ERROR_NOT_FOUND),
      NAMED(CUDA_ERROR_NOT_INITIALIZED),
      NAMED(CUDA_ERROR_NOT_SUPPORTED),
      NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
      NAMED(CUDA_ERROR_NO_DEVICE),
      NAMED(CUDA_ERROR_OUT_OF_MEMORY),
      NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
      NAMED(CUDA_ERROR_UNKNOWN),
      NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION),
      NAMED(CUDA_SUCCESS)};
#undef NAMED
  *name = names.contains(error) ? names.at(error) : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult GetErrorString(CUresult /*error*/, const char** text) {
  *text = "said by the test driver";
  return CUDA_SUCCESS;
}

CUresult DeviceGetCount(int* count) {
  *count = static_cast<int>(process.visible.size());
  return process.initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult DeviceGet(CUdevice* device, int ordinal) {
  return OnGpu(ordinal, [&](const Gpu&) { *device = ordinal; });
}

CUresult DeviceGetName(char* name, int size, CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) { std::snprintf(name, size, "%s", gpu.name.c_str()); });
}

CUresult DeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) {
    std::string digits = gpu.uuid.substr(std::strlen("GPU-"));
    std::erase(digits, '-');
    for (size_t i = 0; i < sizeof(uuid->bytes); ++i) {
      uuid->bytes[i] = static_cast<char>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
    }
  });
}

CUresult DeviceGetPCIBusId(char* id, int size, CUdevice device) {
  return OnGpu(device,
               [&](const Gpu& gpu) { std::snprintf(id, size, "%s", gpu.pci_address.c_str()); });
}

CUresult DeviceTotalMem(size_t* bytes, CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) { *bytes = gpu.total_memory; });
}

CUresult DeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) {
    const bool too_new =
        attribute == CU_DEVICE_ATTRIBUTE_MPS_ENABLED && ReadMachine().driver_api_version < 12030;
    if (too_new || !gpu.attributes.contains(attribute)) return CUDA_ERROR_INVALID_VALUE;
    *value = gpu.attributes.at(attribute);
    return CUDA_SUCCESS;
  });
}

CUresult DevicePrimaryCtxRetain(CUcontext* out, CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) {
    Process::Context& context = process.contexts[device];
    if (context.references == 0) {
      Record("context", gpu.uuid);
      while (ReadMachine().fault == "slow_contexts") Pause();
      if (gpu.fault == "context_out_of_memory") return CUDA_ERROR_OUT_OF_MEMORY;
      if (gpu.fault == "context_taken") return CUDA_ERROR_DEVICE_UNAVAILABLE;
      context = {device, 0, OpenHandle("context-" + gpu.uuid)};
    }
    ++context.references;
    *out = reinterpret_cast<CUcontext>(&context);
    return CUDA_SUCCESS;
  });
}

CUresult DevicePrimaryCtxRelease(CUdevice device) {
  Process::Context& context = process.contexts[device];
  if (context.references == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (--context.references != 0) return CUDA_SUCCESS;
  close(context.handle);
  process.freed_module = process.latest_module;
  return CUDA_SUCCESS;
}

CUresult CtxSetCurrent(CUcontext context) {
  current_context = reinterpret_cast<Process::Context*>(context);
  return CUDA_SUCCESS;
}

CUresult CtxSetLimit(CUlimit limit, size_t value) {
  return InContext([&](const Gpu& gpu) {
    if (limit == CU_LIMIT_STACK_SIZE && value == 0) Record("no_stack", gpu.uuid);
  });
}

CUresult CtxSynchronize() {
  return AfterKernels([](const Gpu&) {});
}

CUresult MemGetInfo(size_t* free, size_t* total) {
  return AfterKernels([&](const Gpu& gpu) {
    *free = gpu.free_memory;
    *total = gpu.total_memory;
  });
}

Program CompileFor(const Gpu& gpu, const void* image) {
  // The runtime's wrapper has the fatbin's address as its second word.
  if (std::strncmp(static_cast<const char*>(image), "\xb1\x43\x62\x46", 4) == 0) {
    image = static_cast<const void* const*>(image)[1];
  }
  return Compile(ReadMachine().ptxas,
                 gpu.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                 gpu.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                 static_cast<const char*>(image));
}

// Modules and libraries are both Programs, and functions and kernels both Kernels.
CUresult ModuleLoadData(Program** module, const void* image) {
  return AfterKernels([&](const Gpu& gpu) {
    Record("module", gpu.uuid);
    if (ReadMachine().fault == "no_jit") return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    while (ReadMachine().fault == "slow_modules") Pause();
    const Program program = CompileFor(gpu, image);
    if (program.result != CUDA_SUCCESS) return program.result;
    // As in the real driver, a freed module's handles can come back for other kernels.
    *module = process.freed_module != nullptr ? std::exchange(process.freed_module, nullptr)
                                              : new Program;
    *(process.latest_module = *module) = program;
    return CUDA_SUCCESS;
  });
}

CUresult Unload(Program* program) {
  if (program == process.latest_module) process.latest_module = nullptr;
  delete program;
  return CUDA_SUCCESS;
}

CUresult GetKernel(Kernel** kernel, Program* program, const char* name) {
  if (program->result != CUDA_SUCCESS) return program->result;
  const auto found = std::ranges::find(program->kernels, name, &Kernel::name);
  if (found == program->kernels.end()) return CUDA_ERROR_NOT_FOUND;
  found->program = program;
  *kernel = &*found;
  return CUDA_SUCCESS;
}

CUresult FuncSetAttribute(Kernel* kernel, CUfunction_attribute attribute, int value) {
  return InContext([&](const Gpu& gpu) {
    const int opt_in = gpu.attributes.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
        value <= opt_in - kernel->static_shared_bytes) {
      kernel->max_dynamic_shared_bytes = value;
    } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
               value <= 100) {
      kernel->carveout = value;
    } else if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      kernel->non_portable_cluster = value != 0;
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
  });
}

CUresult OccupancyMaxActiveBlocks(int* blocks, Kernel* kernel, int threads, size_t shared_bytes) {
  return InContext([&](const Gpu& gpu) {
    *blocks = BlocksPerSm(gpu, *kernel, threads, shared_bytes);
    if (gpu.fault == "half_occupancy") *blocks = (*blocks + 1) / 2;
    return threads > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult OccupancyMaxActiveClusters(int* clusters, Kernel* kernel, const CUlaunchConfig* config) {
  return InContext([&](const Gpu& gpu) {
    if (gpu.attributes.at(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) return CUDA_ERROR_NOT_SUPPORTED;
    unsigned size = 0;
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
      const auto& shape = attribute.value.clusterDim;
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) size = shape.x * shape.y * shape.z;
    }
    if (size == 0 || size > (kernel->non_portable_cluster ? 18 : 8)) {
      return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    }
    const auto threads =
        static_cast<int>(config->blockDimX * config->blockDimY * config->blockDimZ);
    const int blocks = BlocksPerSm(gpu, *kernel, threads, config->sharedMemBytes);
    // As the real driver does, it counts clusters of 17 and 18, which do not launch.
    size = std::min(size, 16U);
    *clusters = blocks == 0 ? 0 : gpu.active_clusters.at(std::min(blocks, 8)).at(size - 1);
    return CUDA_SUCCESS;
  });
}

CUresult OccupancyMaxPotentialClusterSize(int* size, Kernel* kernel, const CUlaunchConfig*) {
  return InContext([&](const Gpu&) {
    *size = kernel->non_portable_cluster ? 16 : 8;
    return CUDA_SUCCESS;
  });
}

// Acts out the machine's JIT fault. Returns false for one that the call reports.
bool SurviveJitFault() {
  const std::string fault = ReadMachine().fault;
  if (fault == "jit_crash") std::raise(SIGKILL);
  std::list<std::string> eaten;
  for (; fault.starts_with("jit_") && fault == ReadMachine().fault; Pause()) {
    if (fault == "jit_out_of_memory") return false;
    if (fault == "jit_eats_memory" && eaten.size() < 32) eaten.emplace_back(32 << 20, 'x');
  }
  return true;
}

void WriteLog(const std::string& text, CUjit_option buffer, CUjit_option size,
              std::span<CUjit_option> options, void** values) {
  const size_t buffer_at = std::ranges::find(options, buffer) - options.begin();
  const size_t size_at = std::ranges::find(options, size) - options.begin();
  if (buffer_at == options.size() || size_at == options.size()) return;
  std::snprintf(static_cast<char*>(values[buffer_at]), reinterpret_cast<size_t>(values[size_at]),
                "%s", text.c_str());
}

// As the real one, it succeeds for PTX that does not compile, and leaves the error to GetKernel.
CUresult LibraryLoadData(Program** library, const void* image, CUjit_option* options, void** values,
                         unsigned count, CUlibraryOption* /*unused*/, void** /*unused*/,
                         unsigned /*unused*/) {
  return OnGpu(0, [&](const Gpu& gpu) {
    Record("library", gpu.uuid);
    if (!SurviveJitFault()) return CUDA_ERROR_OUT_OF_MEMORY;
    Program program = CompileFor(gpu, image);
    if (program.result == CUDA_ERROR_INVALID_IMAGE) return program.result;
    WriteLog(program.info_log, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
             {options, count}, values);
    WriteLog(program.error_log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
             {options, count}, values);
    program.is_library = true;
    *library = new Program(std::move(program));
    return CUDA_SUCCESS;
  });
}

CUresult LibraryGetKernelCount(unsigned* count, Program* library) {
  *count = library->kernels.size();
  return CUDA_SUCCESS;
}

CUresult LibraryEnumerateKernels(Kernel** kernels, unsigned count, Program* library) {
  for (size_t i = 0; i < count && i < library->kernels.size(); ++i) {
    kernels[i] = &library->kernels[i];
    kernels[i]->program = library;
  }
  return CUDA_SUCCESS;
}

CUresult KernelGetName(const char** name, Kernel* kernel) {
  *name = kernel->name.c_str();
  return CUDA_SUCCESS;
}

CUresult KernelGetAttribute(int* value, CUfunction_attribute attribute, Kernel* kernel,
                            CUdevice device) {
  return OnGpu(device, [&](const Gpu& gpu) {
    const std::map<CUfunction_attribute, int> known = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, MaxThreads(gpu, *kernel)},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel->local_bytes},
        {CU_FUNC_ATTRIBUTE_NUM_REGS, kernel->registers},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, SharedLimit(gpu, *kernel)},
        {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, kernel->carveout},
        {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, kernel->non_portable_cluster}};
    if (!known.contains(attribute)) return CUDA_ERROR_INVALID_VALUE;
    *value = known.at(attribute);
    return CUDA_SUCCESS;
  });
}

CUresult GetProcAddress(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                        CUdriverProcAddressQueryResult* symbolStatus) {
  // The releases that brought them, from cudaTypedefs.h.
  static const std::map<std::string_view, int> since = {{"cuKernelGetName", 12030},
                                                        {"cuLibraryGetKernelCount", 12040},
                                                        {"cuLibraryEnumerateKernels", 12040}};
  *pfn = nullptr;
  if (cudaVersion > ReadMachine().driver_api_version) return CUDA_ERROR_INVALID_VALUE;
  const bool too_new = since.contains(symbol) && since.at(symbol) > cudaVersion;
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  for (const char* ending : {"", "_v2", per_thread ? "_ptsz" : ""}) {
    const auto found = Functions().find(std::string(symbol) + ending);
    if (too_new) break;
    if (found != Functions().end() && (*pfn == nullptr || *ending != '\0')) *pfn = found->second;
  }
  if (symbolStatus != nullptr) {
    *symbolStatus =
        *pfn != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

}  // namespace

EXPORT(cuGetProcAddress_v2, GetProcAddress);
EXPORT(cuInit, Init);
EXPORT(cuDriverGetVersion, DriverGetVersion);
EXPORT(cuGetErrorName, GetErrorName);
EXPORT(cuGetErrorString, GetErrorString);
EXPORT(cuDeviceGetCount, DeviceGetCount);
EXPORT(cuDeviceGet, DeviceGet);
EXPORT(cuDeviceGetName, DeviceGetName);
EXPORT(cuDeviceGetUuid_v2, DeviceGetUuid);
EXPORT(cuDeviceGetPCIBusId, DeviceGetPCIBusId);
EXPORT(cuDeviceTotalMem_v2, DeviceTotalMem);
EXPORT(cuDeviceGetAttribute, DeviceGetAttribute);
EXPORT(cuDevicePrimaryCtxRetain, DevicePrimaryCtxRetain);
EXPORT(cuDevicePrimaryCtxRelease_v2, DevicePrimaryCtxRelease);
EXPORT(cuCtxSetCurrent, CtxSetCurrent);
EXPORT(cuCtxSetLimit, CtxSetLimit);
EXPORT(cuCtxSynchronize, CtxSynchronize);
EXPORT(cuMemGetInfo_v2, MemGetInfo);
EXPORT(cuModuleLoadData, ModuleLoadData);
EXPORT(cuModuleUnload, Unload);
EXPORT(cuModuleGetFunction, GetKernel);
EXPORT(cuFuncSetAttribute, FuncSetAttribute);
EXPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor, OccupancyMaxActiveBlocks);
EXPORT(cuOccupancyMaxPotentialClusterSize, OccupancyMaxPotentialClusterSize);
EXPORT(cuOccupancyMaxActiveClusters, OccupancyMaxActiveClusters);
EXPORT(cuLibraryLoadData, LibraryLoadData);
EXPORT(cuLibraryUnload, Unload);
EXPORT(cuLibraryGetKernel, GetKernel);
EXPORT(cuLibraryGetKernelCount, LibraryGetKernelCount);
EXPORT(cuLibraryEnumerateKernels, LibraryEnumerateKernels);
EXPORT(cuKernelGetName, KernelGetName);
EXPORT(cuKernelGetAttribute, KernelGetAttribute);

}  // namespace launchgate::fakes
