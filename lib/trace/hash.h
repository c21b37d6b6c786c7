#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace launchgate::trace {

// Hashes `value`'s bytes. The multiplies are independent, so that they run side by side.
template <typename Value>
uint64_t HashOf(const Value& value) {
  static_assert(std::has_unique_object_representations_v<Value> && sizeof(Value) % 8 == 0);
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  uint64_t sum = 0;
  uint64_t factor = kOdd;
#pragma GCC unroll 16
  for (size_t at = 0; at < sizeof(Value); at += sizeof sum, factor *= kOdd) {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&value) + at, sizeof word);
    sum += word * factor;
  }
  sum = (sum ^ sum >> 32) * kOdd;
  return sum ^ sum >> 32;
}

}  // namespace launchgate::trace
