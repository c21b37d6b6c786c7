// Wraps the launches of CUDA 11's and 12's shared runtime, which refuses a bad grid or block
// without asking the driver. CUDA 13's passes them on, and does not bind to these exports.

#include <algorithm>
#include <atomic>

#include "lib/trace/hash.h"
#include "lib/trace/recorder.h"
#include "lib/trace/symbols.h"

namespace launchgate::trace {
namespace {

constexpr int kInvalidConfiguration = 9;
constexpr int kSymbolNotFound = 500;

// Has the layout of dim3.
struct Dimensions {
  uint32_t x, y, z;
};

// Has the layout of the first fields of cudaLaunchConfig_t.
struct Configuration {
  Dimensions grid;
  Dimensions block;
  size_t shared_bytes;
};

// Forwards one launch function to each kernel's own runtime, since a process can hold several.
class RuntimeFunction {
 public:
  template <typename... Arguments>
  int Launch(const char* name, const void* kernel, const void* caller,
             const Configuration* configuration, bool cooperative, Arguments... arguments) {
    void* real = Find(name, kernel, caller);
    if (real == nullptr) return kSymbolNotFound;
    const uint32_t before = LaunchesOfThread();
    const int error = reinterpret_cast<int (*)(Arguments...)>(real)(arguments...);
    if (error == kInvalidConfiguration && LaunchesOfThread() == before &&
        configuration != nullptr && IsRecording()) {
      RecordRefusal(name, real, kernel, *configuration, cooperative);
    }
    return error;
  }

 private:
  // An entry of `cache_` is a kernel's address, with an index into `reals_` in the top byte.
  static constexpr int kPlaceShift = 56;

  void* Find(const char* name, const void* kernel, const void* caller) {
    const auto address = reinterpret_cast<uint64_t>(kernel);
    std::atomic<uint64_t>& cached = cache_[HashOf(address) % cache_.size()];
    if (const uint64_t entry = cached; entry != 0 && entry << 8 >> 8 == address) {
      return reals_[entry >> kPlaceShift];
    }
    void* real = FindInRuntime(name, kernel, caller);
    for (uint64_t place = 0; real != nullptr && place < reals_.size(); ++place) {
      void* held = nullptr;
      if (!reals_[place].compare_exchange_strong(held, real) && held != real) continue;
      if (address >> kPlaceShift == 0) cached = place << kPlaceShift | address;
      break;
    }
    return real;
  }

  static void RecordRefusal(const char* name, void* real, const void* kernel,
                            const Configuration& configuration, bool cooperative) {
    CUfunction function = nullptr;
    using GetFunction = int (*)(CUfunction*, const void*);
    if (const auto get = reinterpret_cast<GetFunction>(FindBeside(real, "cudaGetFuncBySymbol"))) {
      get(&function, kernel);
    }
    const auto& [grid, block, shared_bytes] = configuration;
    RecordLaunch({.name = name,
                  .result = CUDA_ERROR_INVALID_VALUE,
                  .error = "cudaErrorInvalidConfiguration",
                  .refused_by_runtime = true},
                 Event::kLaunch, function,
                 {.grid = {grid.x, grid.y, grid.z},
                  .block = {block.x, block.y, block.z},
                  .shared_bytes = static_cast<uint32_t>(std::min<size_t>(shared_bytes, UINT32_MAX)),
                  .cooperative = cooperative,
                  .has_other_risks = true});
  }

  std::array<std::atomic<void*>, 8> reals_{};
  std::array<std::atomic<uint64_t>, 1 << 12> cache_{};
};

}  // namespace

// runtime.map defines these symbol versions. Neither is a default, so dlsym skips these exports.
#define EXPORT_AS(name)                                          \
  __asm__(".symver " #name "Export, " #name                      \
          "@libcudart.so.11.0\n"                                 \
          ".symver " #name "Export, " #name "@libcudart.so.12"); \
  extern "C" [[gnu::visibility("default")]] int name##Export

#define WRAP_LAUNCH(name, cooperative)                                                         \
  EXPORT_AS(name)(const void* kernel, Dimensions grid, Dimensions block, void** arguments,     \
                  size_t shared_bytes, void* stream) {                                         \
    static constinit RuntimeFunction function;                                                 \
    const Configuration configuration{grid, block, shared_bytes};                              \
    return function.Launch(#name, kernel, __builtin_return_address(0), &configuration,         \
                           cooperative, kernel, grid, block, arguments, shared_bytes, stream); \
  }

#define WRAP_LAUNCH_EX(name)                                                                  \
  EXPORT_AS(name)(const Configuration* configuration, const void* kernel, void** arguments) { \
    static constinit RuntimeFunction function;                                                \
    return function.Launch(#name, kernel, __builtin_return_address(0), configuration, false,  \
                           configuration, kernel, arguments);                                 \
  }

WRAP_LAUNCH(cudaLaunchKernel, false)
WRAP_LAUNCH(cudaLaunchKernel_ptsz, false)
WRAP_LAUNCH(cudaLaunchCooperativeKernel, true)
WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz, true)
WRAP_LAUNCH_EX(cudaLaunchKernelExC)
WRAP_LAUNCH_EX(cudaLaunchKernelExC_ptsz)

}  // namespace launchgate::trace
