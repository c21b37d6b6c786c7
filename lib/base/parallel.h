#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <system_error>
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

// What to do when a thread cannot start: throw as std::thread does, or do with fewer.
enum class IfNoThread : uint8_t { kThrow, kGoOn };

// Calls work(i) for each i below `count` on up to `threads` threads, and waits for them all.
template <typename Work>
void ParallelFor(size_t count, size_t threads, const Work& work,
                 IfNoThread if_no_thread = IfNoThread::kThrow) {
  std::atomic<size_t> next = 0;
  const auto run_remaining = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> others;
  try {
    for (size_t i = 1; i < std::min(count, threads); ++i) others.emplace_back(run_remaining);
  } catch (const std::system_error&) {
    if (if_no_thread == IfNoThread::kThrow) throw;
  }
  run_remaining();
}

}  // namespace launchgate
