#pragma once

#include <chrono>

namespace launchgate {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// How often a wait looks whether it is still wanted.
inline constexpr std::chrono::milliseconds kCancelCheckInterval{50};

// The time at `span` from now.
inline Clock::time_point After(Seconds span) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(span);
}

}  // namespace launchgate
