// The test driver's state in one process, and its table of functions.
#ifndef LAUNCHGATE_TESTS_FAKES_PROCESS_H_
#define LAUNCHGATE_TESTS_FAKES_PROCESS_H_

#include <sys/types.h>

#include <atomic>

#include "tests/fakes/compile.h"
#include "tests/fakes/control.h"

// Gives a function a name, for linking, dlsym and cuGetProcAddress.
#define EXPORT(name, function)                                                               \
  extern "C" auto Resolve_##name() -> void (*)() {                                           \
    return reinterpret_cast<void (*)()>(function);                                           \
  }                                                                                          \
  [[gnu::visibility("default"), gnu::ifunc("Resolve_" #name)]] void Export_##name() __asm__( \
      #name);                                                                                \
  [[maybe_unused]] static void* const kListed_##name = Functions()[#name] =                  \
      reinterpret_cast<void*>(Resolve_##name())

namespace launchgate::fakes {

inline std::map<std::string, void*>& Functions() {
  static std::map<std::string, void*> functions;
  return functions;
}

// Only launches come from several threads at once.
struct Process {
  bool initialized = false;
  pid_t initialized_by = 0;
  // The error of a kernel that has faulted, and how many more launches are taken before the error
  // shows.
  std::atomic<CUresult> fault = CUDA_SUCCESS;
  std::atomic<int> launches_until_error = 0;
  // The latest module, and the memory of one that a context's end has freed.
  Program* latest_module = nullptr;
  Program* freed_module = nullptr;
  // The UUIDs that CUDA_VISIBLE_DEVICES let through, by ordinal.
  std::vector<std::string> visible;
  struct Context {
    CUdevice device = 0;
    int references = 0;
    int handle = -1;
  };
  std::map<CUdevice, Context> contexts;
};
inline Process process;
inline thread_local Process::Context* current_context = nullptr;

template <typename Call>
CUresult OnGpu(CUdevice device, Call call) {
  if (!process.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (static_cast<size_t>(device) >= process.visible.size()) return CUDA_ERROR_INVALID_DEVICE;
  const std::optional<Gpu> gpu = ReachGpu(process.visible[device]);
  if (!gpu.has_value()) return CUDA_ERROR_UNKNOWN;
  if constexpr (std::is_void_v<decltype(call(*gpu))>) {
    call(*gpu);
    return CUDA_SUCCESS;
  } else {
    return call(*gpu);
  }
}

template <typename Call>
CUresult InContext(Call call) {
  const bool has_context = current_context != nullptr && current_context->references > 0;
  return has_context ? OnGpu(current_context->device, call) : CUDA_ERROR_INVALID_CONTEXT;
}

// For a call that waits for earlier kernels, and so returns their fault.
template <typename Call>
CUresult AfterKernels(Call call) {
  if (process.fault == CUDA_SUCCESS) return InContext(call);
  process.launches_until_error = 0;
  return process.fault;
}

// Calls a function of another file.
template <typename... Arguments>
CUresult Call(const char* name, Arguments... arguments) {
  return reinterpret_cast<CUresult (*)(Arguments...)>(Functions().at(name))(arguments...);
}

}  // namespace launchgate::fakes

#endif  // LAUNCHGATE_TESTS_FAKES_PROCESS_H_
