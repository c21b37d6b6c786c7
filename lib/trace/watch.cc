#include "lib/trace/watch.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "lib/trace/faults.h"
#include "lib/trace/hash.h"
#include "lib/trace/recorder.h"
#include "lib/trace/setup.h"
#include "lib/trace/symbols.h"

namespace launchgate::trace {
namespace {

// One signature stands for all. On x86-64 and AArch64 the caller cleans up, and numbers and floats
// travel apart, so passing on more arguments than a function has does no harm. The driver's longest
// list has 16 numbers, and none has over two floats.
using Word = uint64_t;
#define ANY_PARAMETERS                                                                            \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n, Word o, Word p, Word q, Word r, double w, double x, double y, double z
#define ANY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, w, x, y, z
using AnyFunction = CUresult (*)(ANY_PARAMETERS);

// Driver 580 has about 680 functions, counting each version and each kind of default stream.
constexpr size_t kMostWatched = 1024;

struct Watched {
  std::atomic<void*> real;
  decltype(Record::call) name;
};
constinit std::array<Watched, kMostWatched> watched{};
// The function that last ran out of memory, until it next succeeds.
constinit std::atomic<void*> out_of_memory_in = nullptr;

[[gnu::noinline]] CUresult CallWatched(const char* name, void* real, ANY_PARAMETERS) {
  const CUresult result = reinterpret_cast<AnyFunction>(real)(ANY_ARGUMENTS);
  if ((result == CUDA_SUCCESS && real != out_of_memory_in) || !IsRecording()) return result;
  const Call call{.name = name, .result = result};
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY) {
    out_of_memory_in = result == CUDA_SUCCESS ? nullptr : real;
    RecordCall(call, Event::kOutOfMemory);
  } else {
    WatchFailure(call);
  }
  return result;
}

template <size_t kSlot>
CUresult CallWatchedSlot(ANY_PARAMETERS) {
  return CallWatched(watched[kSlot].name.data(), watched[kSlot].real, ANY_ARGUMENTS);
}

constexpr auto kWatchers = []<size_t... kSlots>(std::index_sequence<kSlots...>) {
  return std::array<AnyFunction, kMostWatched>{CallWatchedSlot<kSlots>...};
}(std::make_index_sequence<kMostWatched>());

}  // namespace

void WatchFailure(const Call& call) {
  if (IsFault(call.result)) RecordFault(call);
  if (call.result == CUDA_ERROR_NOT_INITIALIZED) RecordNotInitialized(call);
}

void* Watch(const char* name, void* real) {
  // These say nothing of the GPU, and jobs pass them to dladdr to locate libcuda.
  constexpr auto kUnwatched = std::to_array<std::string_view>(
      {"cuDriverGetVersion", "cuGetErrorName", "cuGetErrorString", "cuGetExportTable"});
  if (std::ranges::count(kUnwatched, name) != 0) return real;
  for (size_t tries = 0, slot = HashOf(real); tries < kMostWatched; ++tries, ++slot) {
    Watched& entry = watched[slot % kMostWatched];
    void* held = nullptr;
    if (entry.real.compare_exchange_strong(held, real)) {
      std::strncpy(entry.name.data(), name, entry.name.size() - 1);
    } else if (held != real) {
      continue;
    }
    return reinterpret_cast<void*>(kWatchers[slot % kMostWatched]);
  }
  return real;
}

// The exports, for a job that links these functions.
#define WATCH(name)                                                                          \
  [[gnu::visibility("default")]] CUresult name##Export(ANY_PARAMETERS) __asm__(#name);       \
  CUresult name##Export(ANY_PARAMETERS) {                                                    \
    static std::atomic<void*> next;                                                          \
    if (next == nullptr) next = FindNext(#name);                                             \
    return next != nullptr ? CallWatched(#name, next, ANY_ARGUMENTS) : CUDA_ERROR_NOT_FOUND; \
  }
#include "lib/trace/watched.inc"
#undef WATCH

}  // namespace launchgate::trace
