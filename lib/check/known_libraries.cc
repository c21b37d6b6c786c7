#include "lib/check/known_libraries.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace launchgate {
namespace {

enum Trait : uint8_t { kNvidia, kChoosesByGpu, kHoldsXla };

constexpr auto kLibraries = std::to_array<std::pair<std::string_view, Trait>>({
#include "lib/check/known_libraries.inc"
});

// "cublas" for "cublas.so.12", "cublas-1a2b3c4d.so.12.1" and "cublas_static.a".
std::string_view Stem(std::string_view soname) {
  constexpr size_t kHashLength = 8;
  soname = soname.substr(0, std::min(soname.find('.'), soname.find("_static")));
  const size_t dash = soname.rfind('-');
  const bool hashed = dash != std::string_view::npos && soname.size() - dash == kHashLength + 1 &&
                      std::ranges::all_of(soname.substr(dash + 1), absl::ascii_isxdigit);
  return hashed ? soname.substr(0, dash) : soname;
}

bool Has(std::string_view soname, Trait trait) {
  // A Python extension or a program may well be called "cuda" or "checkpoint".
  if (!absl::ConsumePrefix(&soname, "lib") && trait == kNvidia) return false;
  const std::string_view stem = Stem(soname);
  return std::ranges::any_of(kLibraries, [&](const auto& row) {
    std::string_view name = row.first;
    return row.second == trait &&
           (absl::ConsumeSuffix(&name, "*") ? stem.starts_with(name) : stem == name);
  });
}

}  // namespace

bool IsNvidiaLibrary(std::string_view soname) { return Has(soname, kNvidia); }

bool ChoosesKernelsByGpu(std::string_view soname) { return Has(soname, kChoosesByGpu); }

bool HoldsXla(std::string_view soname) { return Has(soname, kHoldsXla); }

bool MayBeEmptyOnPurpose(std::string_view entry_name) {
  // A library may wrap cub:: and thrust:: in a namespace of its own.
  constexpr size_t kScopeBytes = 48;
  const std::string_view scope = entry_name.substr(0, kScopeBytes);
  return scope.starts_with("_ZN") &&
         (absl::StrContains(scope, "3cub") || absl::StrContains(scope, "6thrust"));
}

}  // namespace launchgate
