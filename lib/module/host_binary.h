// Finds the fatbins in a program, a library or an object file.
#pragma once

#include <span>
#include <vector>

#include "lib/module/elf.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Calls `found` with each fatbin and its offset, in order, wherever in the file it lies: cuFFT
// keeps thousands outside .nv_fatbin. It reads forwards only, and passes over a fatbin's images.
absl::Status FindFatbins(ByteReader read,
                         absl::FunctionRef<absl::Status(uint64_t, FatbinIndex)> found);

// The major release of the shared CUDA runtime that a binary links; 0 for none.
uint32_t LinkedRuntime(const ElfLinks& links);

struct HostBinary {
  ElfLinks links;
  bool is_program = false;
  // In step with the fatbins. A linked file may still hold the relocatable code that went into its
  // device link, and the driver is never given that.
  std::vector<bool> is_loaded;
};

// Reads the ELF tables. DATA_LOSS if they are damaged, or if a section of GPU code holds anything
// but `fatbins`, which are those that FindFatbins found.
absl::StatusOr<HostBinary> ReadHostBinary(int fd, std::span<const FileRange> fatbins);

}  // namespace launchgate
