#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace launchgate {

// The CPUs that this process may run on.
inline int UsableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0
             ? CPU_COUNT(&cpus)
             : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

// Calls work(i) for each i below `count` on up to `threads` threads, and waits for them all.
template <typename Work>
void ParallelFor(size_t count, size_t threads, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto run_remaining = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> others;
  for (size_t i = 1; i < std::min(count, threads); ++i) others.emplace_back(run_remaining);
  run_remaining();
}

}  // namespace launchgate
