#include "lib/module/demangle.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "absl/strings/match.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/policy/kernel_names.h"

// GCC ships libiberty without its demangle.h. abi::__cxa_demangle is the same code, but refuses
// any name of over 1,024 characters, and cuDNN has such names.
extern "C" int cplus_demangle_v3_callback(const char* mangled, int options,
                                          void (*append)(const char*, size_t, void*), void* text);

namespace launchgate {
namespace {

constexpr size_t kLongestResult = 1 << 16;

// A name of a few hundred characters can stand for terabytes of text. The demangler keeps all of
// its state on the stack, so it can be left at any point.
void Append(const char* piece, size_t size, void* text) {
  if (static_cast<std::string*>(text)->append(piece, size).size() > kLongestResult) {
    throw std::length_error("demangled name");
  }
}

// The demangler searches all that a pack expansion holds, and each back-reference can double that.
bool MaySearchForLong(std::string_view name) {
  constexpr int kHarmlessReferences = 10;
  return std::ranges::count(name, '_') > kHarmlessReferences &&
         std::ranges::any_of(std::array{"Dp", "sp", "sZ", "sP"},
                             [&](const char* code) { return absl::StrContains(name, code); });
}

}  // namespace

std::string Demangle(const std::string& entry_name) {
  const std::string name(WithoutFilePrefix(entry_name));
  // DMGL_PARAMS and DMGL_NO_RECURSE_LIMIT.
  constexpr int kOptions = 1 << 0 | 1 << 18;
  // With no limit of its own, the demangler takes some hundred bytes of stack for each character.
  constexpr size_t kLongestName = 16384;
  if (!name.starts_with("_Z") || name.size() > kLongestName) return "";
  std::string text;
  try {
    if (cplus_demangle_v3_callback(name.c_str(), kOptions, Append, &text) == 0) return "";
  } catch (const std::length_error&) {
    return Printable(text, kLongestResult);
  }
  return Printable(text);
}

std::string DemangleInTime(const std::string& name) {
  // A real name takes well under a millisecond.
  constexpr int64_t kMicrosecondsForEach = 5000;
  constexpr int64_t kSpareMicroseconds = 3'000'000;
  static std::atomic<int64_t> time_left = kSpareMicroseconds;
  if (!MaySearchForLong(name)) return Demangle(name);
  if (time_left <= 0) return "";
  const std::chrono::microseconds allowed(
      std::min(time_left + kMicrosecondsForEach, kSpareMicroseconds));
  const Clock::time_point deadline = Clock::now() + allowed;
  std::packaged_task<std::string()> task([name] { return Demangle(name); });
  std::future<std::string> text = task.get_future();
  std::thread(std::move(task)).detach();
  const bool done = text.wait_until(deadline) == std::future_status::ready;
  time_left = std::chrono::floor<std::chrono::microseconds>(deadline - Clock::now()).count();
  return done ? text.get() : "";
}

}  // namespace launchgate
