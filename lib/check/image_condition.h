// The condition in one NVIDIA_REQUIRE_* variable, as libnvidia-container reads it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/check/gpu_host.h"

namespace launchgate {

class ImageCondition {
 public:
  // kInvalid is for a term that cannot be parsed. The runtime fails only if it reaches that term.
  enum class Result : uint8_t { kHolds, kFails, kUnknown, kInvalid };

  // In `expression`, such as "cuda>=12.9 brand=tesla,driver>=535", a space is OR and a comma AND.
  ImageCondition(std::string_view variable, std::string_view expression);

  Result On(const GpuHost& host) const;

  // "NVIDIA_REQUIRE_CUDA asks for cuda>=12.9", with only the first alternative.
  const std::string& title() const { return title_; }
  bool has_alternatives() const { return alternatives_.size() > 1; }

 private:
  struct Term {
    explicit Term(std::string_view text);
    Result On(const GpuHost& host) const;
    bool Accepts(std::partial_ordering order) const;

    // In lower case.
    std::string key;
    std::string comparison;
    std::string value;
    std::vector<uint32_t> numbers;
  };

  std::string title_;
  std::vector<std::vector<Term>> alternatives_;
};

}  // namespace launchgate
