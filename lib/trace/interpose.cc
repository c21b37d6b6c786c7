// Puts the hooks between a job and the driver. A job gets at a function in three ways: by linking
// it, through dlsym, or through cuGetProcAddress.

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>
#include <tuple>

#include "lib/trace/hooks.h"
#include "lib/trace/image.h"
#include "lib/trace/symbols.h"
#include "lib/trace/watch.h"

namespace launchgate::trace {
namespace {

// Set while this thread is in a hook. Another preloaded library may call back into a wrapper, which
// must not record the same call twice.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool in_hook = false;

template <size_t kSize>
struct Name {
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }

  char text[kSize]{};
};

template <Name kName, auto kHook>
class Wrapper;

template <Name kName, typename... Arguments, void (*kHook)(Call&, Real<Arguments...>, Arguments...)>
class Wrapper<kName, kHook> {
 public:
  template <size_t kIndex>
  using Argument = std::tuple_element_t<kIndex, std::tuple<Arguments...>>;

  // Runs the hook for a job that links the function, and so calls the tracer's export.
  static CUresult CallNext(const void* caller, Arguments... arguments) {
    static std::atomic<void*> next;
    if (next == nullptr) next = FindNext(kName.text);
    return next != nullptr ? Run(next, caller, arguments...) : CUDA_ERROR_NOT_FOUND;
  }

  // Returns a wrapper that runs the hook on `real`. One name can have several real functions: one
  // for each kind of default stream, and one from each other library that wraps it.
  static void* Wrap(void* real) {
    static constexpr std::array kSlots = {&CallSlot<0>, &CallSlot<1>, &CallSlot<2>,
                                          &CallSlot<3>, &CallSlot<4>, &CallSlot<5>};
    static_assert(kSlots.size() == std::tuple_size_v<decltype(reals_)>);
    for (size_t i = 0; i < kSlots.size(); ++i) {
      void* const wrapper = reinterpret_cast<void*>(kSlots[i]);
      void* held = nullptr;
      if (real == wrapper || reals_[i].compare_exchange_strong(held, real) || held == real) {
        return wrapper;
      }
    }
    RecordGap();
    return real;
  }

 private:
  static CUresult Run(void* function, const void* caller, Arguments... arguments) {
    const auto real = reinterpret_cast<Real<Arguments...>>(function);
    if (in_hook || !IsRecording()) return real(arguments...);
    in_hook = true;
    Call call{kName.text, caller};
    kHook(call, real, arguments...);
    if (call.result != CUDA_SUCCESS) WatchFailure(call);
    in_hook = false;
    return call.result;
  }

  template <size_t kSlot>
  static CUresult CallSlot(Arguments... arguments) {
    return Run(reals_[kSlot], __builtin_return_address(0), arguments...);
  }

  static inline std::array<std::atomic<void*>, 6> reals_;
};

struct Function {
  std::string_view name;
  int since;
  void* (*wrap)(void* real);
};

const Function* FindExported(std::string_view name);
const Function* FindForVersion(std::string_view name, int version);

template <typename... Status>
void GetProcAddress(Call& call, Real<const char*, void**, int, cuuint64_t, Status...> real,
                    const char* name, void** address, int version, cuuint64_t flags,
                    Status... status) {
  call.result = real(name, address, version, flags, status...);
  if (call.result != CUDA_SUCCESS || *address == nullptr) return;
  const Function* function = FindForVersion(name, version);
  // A CUDA newer than our cuda.h may give a function with a new signature, which cannot be wrapped.
  void* known = *address;
  if (version > CUDA_VERSION) real(name, &known, CUDA_VERSION, flags, Status{}...);
  if (known == *address) {
    *address = function != nullptr ? function->wrap(*address) : Watch(name, *address);
  } else if (function != nullptr) {
    RecordGap();
  }
}

constexpr std::array kFunctions = {
#define WRAP(name, count, since, ...) Function{#name, since, Wrapper<#name, __VA_ARGS__>::Wrap},
#include "lib/trace/wrapped.inc"
#undef WRAP
};

const Function* FindExported(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Function::name);
  return found != kFunctions.end() ? found : nullptr;
}

const Function* FindForVersion(std::string_view name, int version) {
  const Function* newest = FindExported(name);
  for (const Function& function : kFunctions) {
    if (function.since <= version && function.since > (newest != nullptr ? newest->since : 0) &&
        function.name.starts_with(name) &&
        function.name.size() == name.size() + std::strlen("_v2")) {
      newest = &function;
    }
  }
  return newest;
}

bool IsWatchedExport(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>({
#define WATCH(name) #name,
#include "lib/trace/watched.inc"
#undef WATCH
  });
  return std::ranges::find(kNames, name) != kNames.end();
}

[[gnu::noinline]] void* FindWrapped(void* handle, const char* name, const void* caller) {
  if (std::string_view(name).starts_with("cuGetProcAddress")) RecordRuntimeStart(caller);
  // Nsight Compute answers a dlopen of libcuda with the library that defines dlopen, by which it
  // means its own. That library comes after the tracer.
  void* found = NextDlsym()(IsTracer(handle) ? RTLD_NEXT : handle, name);
  if (found != nullptr && BinaryOf(found) == BinaryOf(&kFunctions)) {
    // The tracer's own export must not make it seem that there is a driver. With no driver, the
    // last search fails and sets dlerror(), as the job's own search would have.
    found = FindNext(name);
    if (found == nullptr) found = NextDlsym()(RTLD_NEXT, name);
  }
  if (found == nullptr) return nullptr;
  // Other libraries have functions such as cuFileRead, whose results are no CUresults.
  const bool is_in_driver = NamesLibcuda(BinaryOf(found));
  if (is_in_driver) RecordFindDriver();
  if (const Function* function = FindExported(name)) return function->wrap(found);
  return is_in_driver ? Watch(name, found) : found;
}

// Whether the tracer must answer a dlsym call itself. RTLD_NEXT needs no wrapper: it finds the
// tracer's export, or else its caller comes after the tracer in the search order.
[[gnu::noinline]] bool ShouldWrap(void* handle, const char* name) {
  // Check the prefix by hand: a sanitizer calls dlsym while it starts, before its strlen works.
  if (handle == RTLD_NEXT || name[0] != 'c' || name[1] != 'u' || name[2] < 'A' || name[2] > 'Z') {
    return false;
  }
  // What RTLD_DEFAULT finds depends on the caller, except for the tracer's own exports.
  return handle != RTLD_DEFAULT || FindExported(name) != nullptr || IsWatchedExport(name);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these macros make declarations.
#define EACH_1(F, W) F(W, 0)
#define EACH_2(F, W) EACH_1(F, W), F(W, 1)
#define EACH_3(F, W) EACH_2(F, W), F(W, 2)
#define EACH_4(F, W) EACH_3(F, W), F(W, 3)
#define EACH_5(F, W) EACH_4(F, W), F(W, 4)
#define EACH_6(F, W) EACH_5(F, W), F(W, 5)
#define EACH_8(F, W) EACH_6(F, W), F(W, 6), F(W, 7)
#define EACH_10(F, W) EACH_8(F, W), F(W, 8), F(W, 9)
#define EACH_11(F, W) EACH_10(F, W), F(W, 10)
#define PARAMETER(W, index) W::Argument<index> argument##index
#define ARGUMENT(W, index) argument##index

// The exports. Assembler labels name them, since cuda.h defines some of the names as macros.
#define WRAP(name, count, since, ...)                                                      \
  using name##Wrapper = Wrapper<#name, __VA_ARGS__>;                                       \
  [[gnu::visibility("default")]] CUresult name##Export(                                    \
      EACH_##count(PARAMETER, name##Wrapper)) __asm__(#name);                              \
  CUresult name##Export(EACH_##count(PARAMETER, name##Wrapper)) {                          \
    return name##Wrapper::CallNext(__builtin_return_address(0), EACH_##count(ARGUMENT, )); \
  }
#include "lib/trace/wrapped.inc"
#undef WRAP
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace launchgate::trace

extern "C" [[gnu::visibility("default")]] void* dlsym(void* __restrict handle,
                                                      const char* __restrict name) noexcept {
  using namespace launchgate::trace;
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT) RecordNewFiles();
  if (ShouldWrap(handle, name)) return FindWrapped(handle, name, __builtin_return_address(0));
  // A tail call, since what RTLD_NEXT and RTLD_DEFAULT find depends on the return address.
  const Dlsym next = NextDlsym();
  [[clang::musttail]] return next(handle, name);
}

extern "C" [[gnu::visibility("default")]] void* dlopen(const char* name, int flags) noexcept {
  using namespace launchgate::trace;
  if ((flags & RTLD_NOLOAD) == 0 && NamesLibcuda(name)) {
    RecordOpenDriver(name, __builtin_return_address(0));
  }
  // A tail call, since the loader searches the run path of the file that the call returns to.
  const Dlopen next = NextDlopen();
  [[clang::musttail]] return next(name, flags);
}
