#pragma once

#include <list>
#include <string>

#include "lib/base/time.h"
#include "lib/cuda/driver.h"

namespace launchgate {

// The modules that were last loaded into the current context, so that none is compiled for each
// question. They are few, since each takes some of the GPU's memory.
class LoadedModules {
 public:
  explicit LoadedModules(const Driver& driver) : driver_(driver) {}
  LoadedModules(const LoadedModules&) = delete;
  LoadedModules& operator=(const LoadedModules&) = delete;

  // NOT_FOUND where the module is not loaded and `bytes` is empty.
  absl::StatusOr<CUmodule> Get(const std::string& digest, std::string bytes);

  void UnloadUnusedFor(Seconds idle);
  // Call it before the context ends.
  void UnloadAll();

 private:
  struct Entry {
    std::string digest;
    // The driver loads kernels lazily, and may read these again.
    std::string bytes;
    CUmodule module = nullptr;
    Clock::time_point used;
  };

  void UnloadOldest();

  const Driver& driver_;
  // The most recently used is first.
  std::list<Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace launchgate
