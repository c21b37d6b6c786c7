#pragma once

#include <cstdint>
#include <ctime>

namespace launchgate::trace {

inline uint64_t Nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace launchgate::trace
