#include "lib/check/image_condition.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr std::string_view kComparisonSigns = "<>=!";
// libnvidia-container also takes a lone "!" for "!=".
constexpr auto kComparisons =
    std::to_array<std::string_view>({"=", "!=", "!", "<", "<=", ">", ">="});

// For a CUDA release or a compute capability, as major * 10 + minor.
std::strong_ordering CompareTenths(uint32_t tenths, std::span<const uint32_t> other) {
  return CompareVersions(std::array{tenths / 10, tenths % 10}, other);
}

}  // namespace

ImageCondition::ImageCondition(std::string_view variable, std::string_view expression) {
  for (const std::string_view alternative : absl::StrSplit(expression, ' ', absl::SkipEmpty())) {
    if (title_.empty()) title_ = Printable(absl::StrCat(variable, " asks for ", alternative), 200);
    std::vector<Term>& terms = alternatives_.emplace_back();
    for (const std::string_view term : absl::StrSplit(alternative, ',', absl::SkipEmpty())) {
      terms.emplace_back(term);
    }
  }
}

ImageCondition::Result ImageCondition::On(const GpuHost& host) const {
  Result result = alternatives_.empty() ? Result::kHolds : Result::kFails;
  for (const std::vector<Term>& terms : alternatives_) {
    Result all = Result::kHolds;
    for (const Term& term : terms) {
      if (const Result own = term.On(host); own != Result::kHolds) all = own;
      if (all == Result::kFails || all == Result::kInvalid) break;
    }
    if (all == Result::kHolds) return all;
    if (all == Result::kInvalid) return result == Result::kUnknown ? result : all;
    if (all == Result::kUnknown) result = all;
  }
  return result;
}

ImageCondition::Term::Term(std::string_view text) {
  const size_t sign = std::min(text.find_first_of(kComparisonSigns), text.size());
  const size_t after = std::min(text.find_first_not_of(kComparisonSigns, sign), text.size());
  comparison = text.substr(sign, after - sign);
  value = absl::AsciiStrToLower(text.substr(after));
  numbers = VersionNumbers(value);
  if (!value.empty() && std::ranges::count(kComparisons, comparison) != 0) {
    key = absl::AsciiStrToLower(text.substr(0, sign));
  }
}

bool ImageCondition::Term::Accepts(std::partial_ordering order) const {
  if (comparison[0] == '!') return std::is_neq(order);
  return absl::StrContains(comparison, std::is_lt(order) ? '<' : std::is_gt(order) ? '>' : '=');
}

ImageCondition::Result ImageCondition::Term::On(const GpuHost& host) const {
  const auto result_of = [&](std::partial_ordering order) {
    if (order == std::partial_ordering::unordered) return Result::kUnknown;
    return Accepts(order) ? Result::kHolds : Result::kFails;
  };
  if (key == "brand" && comparison[0] != '<' && comparison[0] != '>') {
    return result_of(host.brand.name <=> value);
  }
  if (numbers.empty()) return Result::kInvalid;
  if (key == "arch") return result_of(CompareTenths(host.compute_capability, numbers));
  if (key == "driver") return result_of(host.driver.CompareWith(numbers));
  if (key != "cuda") return Result::kInvalid;
  const Result result = result_of(CompareTenths(host.driver.cuda, numbers));
  const bool newer_would_differ = result != result_of(std::partial_ordering::greater);
  return BranchMayBeNewer(host.driver.branch()) && newer_would_differ ? Result::kUnknown : result;
}

}  // namespace launchgate
