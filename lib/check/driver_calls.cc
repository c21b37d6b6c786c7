#include "lib/check/driver_calls.h"

#include <array>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace launchgate {
namespace {

constexpr auto kCallsByRelease = std::to_array<std::pair<int, std::string_view>>({
#include "lib/check/driver_calls.inc"
});

absl::flat_hash_map<std::string_view, int> ReleasesByCall() {
  absl::flat_hash_map<std::string_view, int> releases;
  for (const auto& [cuda, calls] : kCallsByRelease) {
    for (const std::string_view call : absl::StrSplit(calls, ' ')) releases[call] = cuda;
  }
  return releases;
}

}  // namespace

DriverCall NewestDriverCall(const v1::Part& part) {
  static const absl::NoDestructor kReleases(ReleasesByCall());
  DriverCall newest;
  for (const std::string& symbol : part.driver_calls()) {
    const auto known =
        kReleases->find(absl::StripSuffix(absl::StripSuffix(symbol, "_ptsz"), "_ptds"));
    if (known != kReleases->end() && known->second > newest.cuda) newest = {symbol, known->second};
  }
  return newest;
}

}  // namespace launchgate
