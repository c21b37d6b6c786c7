#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace launchgate {

// The little of NVML that is needed, which takes no context. Where the library is missing or
// knows no such GPU, it has no answers.
class Nvml {
 public:
  explicit Nvml(const std::string& uuid);

  const std::string& driver_version() const { return driver_version_; }

  // An error means that the GPU is lost.
  absl::StatusOr<std::optional<uint64_t>> FreeBytes() const;

 private:
  // nvmlMemory_t. NVML's header is not to be had for every toolkit, and this part of it is frozen.
  struct Memory {
    uint64_t total;
    uint64_t free;
    uint64_t used;
  };

  std::string driver_version_;
  void* device_ = nullptr;
  int (*get_memory_)(void*, Memory*) = nullptr;
};

}  // namespace launchgate
