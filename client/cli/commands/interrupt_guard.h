#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace launchgate::cli {

// While an image is fetched, SIGINT, SIGTERM and SIGHUP first cancel the scan, which then removes
// its temporary files and caches the layers that it has. The signal ends the process once the guard
// is destroyed.
class InterruptGuard {
 public:
  // Does nothing unless one of the paths is an image to fetch.
  explicit InterruptGuard(const std::vector<std::string>& paths);
  InterruptGuard(const InterruptGuard&) = delete;
  ~InterruptGuard();

  static inline std::atomic<bool> interrupted = false;

 private:
  std::vector<int> caught_signals_;
};

}  // namespace launchgate::cli
