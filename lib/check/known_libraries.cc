#include "lib/check/known_libraries.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace launchgate {
namespace {

enum Trait : uint8_t { kNvidia, kNvidiaCore, kChoosesByGpu, kHoldsXla };

constexpr auto kLibraries = std::to_array<std::pair<std::string_view, Trait>>({
#include "lib/check/known_libraries.inc"
});

bool Has(std::string_view soname, Trait trait) {
  // A Python extension or a program may well be called "cuda" or "checkpoint".
  if (!soname.starts_with("lib") && (trait == kNvidia || trait == kNvidiaCore)) return false;
  const std::string_view stem = LibraryStem(soname);
  return std::ranges::any_of(kLibraries, [&](const auto& row) {
    std::string_view name = row.first;
    return row.second == trait &&
           (absl::ConsumeSuffix(&name, "*") ? stem.starts_with(name) : stem == name);
  });
}

}  // namespace

bool IsNvidiaLibrary(std::string_view soname) {
  return Has(soname, kNvidia) || Has(soname, kNvidiaCore);
}

bool IsNvidiaCoreLibrary(std::string_view soname) {
  return Has(soname, kNvidiaCore) && absl::StrContains(soname, ".so");
}

bool IsCudnn(std::string_view soname) { return soname.starts_with("libcudnn"); }

std::string_view LibraryStem(std::string_view soname) {
  constexpr size_t kHashLength = 8;
  absl::ConsumePrefix(&soname, "lib");
  soname = soname.substr(0, std::min(soname.find('.'), soname.find("_static")));
  const size_t dash = soname.rfind('-');
  const bool hashed = dash != std::string_view::npos && soname.size() - dash == kHashLength + 1 &&
                      std::ranges::all_of(soname.substr(dash + 1), absl::ascii_isxdigit);
  return hashed ? soname.substr(0, dash) : soname;
}

bool ChoosesKernelsByGpu(std::string_view soname) { return Has(soname, kChoosesByGpu); }

bool HoldsXla(std::string_view soname) { return Has(soname, kHoldsXla); }

bool IsOfCubOrThrust(std::string_view entry_name) {
  // A library may wrap cub:: and thrust:: in a namespace of its own.
  constexpr size_t kScopeBytes = 48;
  const std::string_view scope = entry_name.substr(0, kScopeBytes);
  return scope.starts_with("_ZN") &&
         (absl::StrContains(scope, "3cub") || absl::StrContains(scope, "6thrust"));
}

}  // namespace launchgate
