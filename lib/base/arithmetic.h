#pragma once

#include <cstdint>
#include <limits>

namespace launchgate {

inline constexpr uint64_t kSaturated = std::numeric_limits<uint64_t>::max();

constexpr uint64_t SaturatingProduct(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kSaturated : product;
}

constexpr uint64_t SaturatingSum(uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? kSaturated : sum;
}

constexpr uint64_t DivideUp(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

// The largest value in [low, high] that passes, where every smaller one passes too; low - 1 if
// none.
template <typename Test>
constexpr int64_t LargestPassing(int64_t low, int64_t high, Test passes) {
  while (low <= high) {
    const int64_t middle = low + (high - low) / 2;
    if (passes(middle)) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return high;
}

}  // namespace launchgate
