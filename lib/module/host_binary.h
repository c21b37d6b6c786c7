// Finds the fatbins in a program, a library or an object file.
#pragma once

#include <span>
#include <vector>

#include "launchgate/v1/workload.pb.h"
#include "lib/module/elf.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// Calls `found` with each fatbin and its offset, in order, wherever in the file it lies: cuFFT
// keeps thousands outside .nv_fatbin. It reads forwards only, and passes over a fatbin's images.
absl::Status FindFatbins(ByteReader read,
                         absl::FunctionRef<absl::Status(uint64_t, FatbinIndex)> found);

// The major release of the shared CUDA runtime with this name, such as libcudart.so.12 or a wheel's
// libcudart-1a2b3c.so.12.4.127. 0 for any other name.
uint32_t RuntimeRelease(std::string_view soname);

// Sets a part's soname (its file's name if it has none), the CUDA runtime that it links, and
// whether it links a compiler.
void SetLinks(const ElfLinks& links, std::string_view file_name, v1::Part* part);

struct HostBinary {
  ElfLinks links;
  bool is_program = false;
  // In step with the fatbins. A linked file may still hold the relocatable code that went into its
  // device link, and the driver is never given that.
  std::vector<bool> is_loaded;
  // The symbols that libcuda has to define for the binary to load.
  std::vector<std::string> driver_calls;
  // The binary's constants and variables, less its fatbins. Ascending, and no two overlap.
  std::vector<FileRange> data;
};

// Reads the ELF tables. DATA_LOSS if they are damaged, or if a section of GPU code holds anything
// but `fatbins`, which are those that FindFatbins found.
absl::StatusOr<HostBinary> ReadHostBinary(int fd, std::span<const FileRange> fatbins);

}  // namespace launchgate
