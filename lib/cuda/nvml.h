#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/worker/v1/worker.pb.h"

namespace launchgate {

// Reads the driver's version, the number of GPUs and a GPU's free memory from NVML, which needs no
// context. All are empty where the library is missing, and the memory also where it does not know
// the GPU.
class Nvml {
 public:
  explicit Nvml(const std::string& uuid);

  const std::string& driver_version() const { return driver_version_; }
  std::optional<unsigned> gpu_count() const { return gpu_count_; }

  // The library is there, and did not start. Another try may succeed.
  bool failed() const { return failed_; }

  // An error means that the GPU is lost.
  absl::StatusOr<std::optional<uint64_t>> FreeBytes() const;

 private:
  // nvmlMemory_t. Not every toolkit has NVML's header, and this layout never changes.
  struct Memory {
    uint64_t total;
    uint64_t free;
    uint64_t used;
  };

  std::string driver_version_;
  std::optional<unsigned> gpu_count_;
  bool failed_ = false;
  void* device_ = nullptr;
  int (*get_memory_)(void*, Memory*) = nullptr;
};

// Every MIG instance and every other GPU; empty if no GPU is in MIG mode, or NVML does not start.
// CUDA cannot count them: before driver 570 it shows a process one instance and nothing else.
std::vector<worker::v1::NvmlDevice> ListMigNode();

}  // namespace launchgate
