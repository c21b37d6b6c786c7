#include "lib/cuda/jit.h"

#include <array>
#include <cstdlib>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/cannot_judge.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

using Names = std::vector<std::string>;
using Handles = std::vector<std::pair<std::string, CUkernel>>;

constexpr size_t kErrorLogBytes = 1 << 16;

bool IsModuleError(CUresult result) {
  return result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
         result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
         result == CUDA_ERROR_INVALID_SOURCE;
}

// A JIT option's value is a number passed as a pointer.
void* OptionValue(size_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

absl::StatusOr<Handles> EnumerateKernels(const Driver& driver, CUlibrary library) {
  unsigned count = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuLibraryGetKernelCount, &count, library));
  Handles named;
  if (count == 0) return named;
  std::vector<CUkernel> handles(count);
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuLibraryEnumerateKernels, handles.data(), count, library));
  for (CUkernel handle : handles) {
    const char* name = nullptr;
    ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuKernelGetName, &name, handle));
    named.emplace_back(name, handle);
  }
  return named;
}

absl::StatusOr<Handles> LookUpKernels(const Driver& driver, CUlibrary library, const Names& names) {
  Handles named;
  for (const std::string& name : names) {
    CUkernel handle = nullptr;
    const CUresult result = driver.cuLibraryGetKernel(&handle, library, name.c_str());
    // PTX can declare a kernel that it does not define.
    if (result == CUDA_ERROR_NOT_FOUND) continue;
    ABSL_RETURN_IF_ERROR(driver.Check(result, "cuLibraryGetKernel"));
    named.emplace_back(name, handle);
  }
  return named;
}

absl::Status ReadKernels(const Driver& driver, CUlibrary library, const Names& declared,
                         v1::ModuleFacts* facts) {
  CUdevice device = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceGet, &device, 0));
  const bool can_list = driver.cuLibraryGetKernelCount != nullptr &&
                        driver.cuLibraryEnumerateKernels != nullptr &&
                        driver.cuKernelGetName != nullptr;
  ABSL_ASSIGN_OR_RETURN(const Handles handles, can_list ? EnumerateKernels(driver, library)
                                                        : LookUpKernels(driver, library, declared));
  for (const auto& [name, handle] : handles) {
    absl::Status status;
    const auto attribute = [&](CUfunction_attribute which) {
      int value = 0;
      status.Update(LG_CUDA(driver, cuKernelGetAttribute, &value, which, handle, device));
      return static_cast<uint32_t>(value);
    };
    v1::KernelFacts* kernel = facts->add_kernels();
    kernel->set_registers_per_thread(attribute(CU_FUNC_ATTRIBUTE_NUM_REGS));
    kernel->set_static_shared_bytes(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    kernel->set_local_bytes_per_thread(attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    kernel->set_driver_max_threads(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    ABSL_RETURN_IF_ERROR(status);
    kernel->set_name(Printable(name));
  }
  return absl::OkStatus();
}

// The kernels with their function attributes; nothing where the driver refuses the module. A
// driver that cannot list a module's kernels is asked for those of `declared`.
absl::StatusOr<std::optional<v1::ModuleFacts>> LoadModule(const Driver& driver,
                                                          const std::string& module,
                                                          const Names& declared, size_t log_bytes,
                                                          CompilerLog* log) {
  // calloc's pages cost nothing until the driver writes to them.
  const std::unique_ptr<char, decltype(&std::free)> info(
      static_cast<char*>(std::calloc(log_bytes + 1, 1)), &std::free);
  if (info == nullptr) return absl::ResourceExhaustedError("no memory for the compiler's log");
  std::vector<char> errors(kErrorLogBytes + 1);
  std::array options = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                        CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                        CU_JIT_LOG_VERBOSE};
  std::array<void*, options.size()> values = {info.get(), OptionValue(log_bytes), errors.data(),
                                              OptionValue(kErrorLogBytes), OptionValue(1)};
  CUlibrary library = nullptr;
  CUresult result = driver.cuLibraryLoadData(&library, module.c_str(), options.data(),
                                             values.data(), options.size(), nullptr, nullptr, 0);
  const absl::Cleanup unload = [&] {
    if (library != nullptr) driver.cuLibraryUnload(library);
  };
  if (result == CUDA_SUCCESS) {
    // Loading succeeds for any bytes. Only a look-up compiles, and tells how that went.
    CUkernel none = nullptr;
    result = driver.cuLibraryGetKernel(&none, library, "no such kernel");
    if (result == CUDA_ERROR_NOT_FOUND) result = CUDA_SUCCESS;
  }
  v1::ModuleFacts facts;
  if (result == CUDA_SUCCESS) {
    ABSL_RETURN_IF_ERROR(ReadKernels(driver, library, declared, &facts));
  }
  for (const char* text : {errors.data(), info.get()}) {
    log->Feed(text);
    log->Finish();
  }
  if (IsModuleError(result)) return std::nullopt;
  ABSL_RETURN_IF_ERROR(driver.Check(result, "cuLibraryLoadData"));
  return facts;
}

}  // namespace

absl::StatusOr<std::optional<v1::ModuleFacts>> Jit::Compile(const PtxSource& source,
                                                            CompilerLog* log) {
  // Room for every function's report, and for a warning on every line.
  const size_t log_bytes = std::min<size_t>(
      (1 << 20) + 16 * source.text.size() + 1024 * source.directives.function_count, 1 << 30);
  Names entries;
  for (const auto& [name, directives] : source.directives.entries) entries.push_back(name);
  ABSL_ASSIGN_OR_RETURN(std::optional<v1::ModuleFacts> facts,
                        LoadModule(driver_, source.module, entries, log_bytes, log));
  if (!facts.has_value()) return facts;
  facts->set_global_bytes(log->global_bytes());
  for (v1::KernelFacts& kernel : *facts->mutable_kernels()) {
    const CompilerLog::Function* logged = log->Find(kernel.name());
    const auto declared = source.directives.entries.find(kernel.name());
    if (logged == nullptr || !logged->barriers.has_value() ||
        declared == source.directives.entries.end()) {
      return CannotJudge(absl::StrCat("the barriers or launch directives of ",
                                      Printable(kernel.name(), 200), " could not be read"));
    }
    kernel.set_barriers(*logged->barriers);
    kernel.MergeFrom(declared->second);
  }
  return facts;
}

absl::Status Jit::CheckBinary(const std::string& module, v1::ModuleFacts* facts) {
  CompilerLog log(1024);
  Names entries;
  for (const v1::KernelFacts& kernel : facts->kernels()) entries.push_back(kernel.name());
  ABSL_ASSIGN_OR_RETURN(const std::optional<v1::ModuleFacts> loaded,
                        LoadModule(driver_, module, entries, 4096, &log));
  if (!loaded.has_value()) {
    const int driver = ParseVersion(version());
    if (ParseVersion(facts->toolkit_version()) / 10 > driver / 10 ||
        (facts->zstd_compressed() && driver < kFirstCudaWithZstd)) {
      // A job may bring a newer libcuda, so the policy decides.
      facts->set_too_new_for_driver(true);
      return absl::OkStatus();
    }
    return absl::DataLossError(absl::StrCat("the driver refuses the binary. ", log.Errors()));
  }
  absl::flat_hash_map<std::string_view, const v1::KernelFacts*> by_name;
  for (const v1::KernelFacts& kernel : loaded->kernels()) by_name[kernel.name()] = &kernel;
  for (v1::KernelFacts& kernel : *facts->mutable_kernels()) {
    const auto found = by_name.find(kernel.name());
    if (found == by_name.end()) {
      return CannotJudge(absl::StrCat("the binary holds ", Printable(kernel.name(), 200),
                                      ", and the driver does not list it"));
    }
    const v1::KernelFacts& from_driver = *found->second;
    if (kernel.registers_per_thread() != from_driver.registers_per_thread() ||
        kernel.static_shared_bytes() != from_driver.static_shared_bytes() ||
        kernel.local_bytes_per_thread() != from_driver.local_bytes_per_thread()) {
      facts->set_driver_disagreements(facts->driver_disagreements() + 1);
    }
    kernel.set_registers_per_thread(from_driver.registers_per_thread());
    kernel.set_static_shared_bytes(from_driver.static_shared_bytes());
    kernel.set_local_bytes_per_thread(from_driver.local_bytes_per_thread());
    kernel.set_driver_max_threads(from_driver.driver_max_threads());
  }
  return absl::OkStatus();
}

}  // namespace launchgate
