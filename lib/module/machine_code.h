// Sorts a kernel's machine instructions into a few classes, with no disassembler. NVIDIA does not
// publish the encodings: these were read from nvdisasm's listings for sm_50 to sm_121.
#pragma once

#include <cstdint>
#include <string_view>

#include "lib/module/effects.h"

namespace launchgate {

struct MachineCode {
  // The kernel's .text section, which also holds the functions that it calls.
  std::string_view text;
  int sm = 0;
  // Where the parameters start in constant bank 0.
  uint32_t parameter_offset = 0;
  // How many of its calls are into the driver, as to vprintf.
  size_t system_calls = 0;
};

// Leaves out what the system calls do. Code for an architecture that is not known does work.
Effects ReadEffects(const MachineCode& code);

// How many bytes the instruction at `offset` stores to local memory; 0 for any other. For sm_70 and
// later.
uint32_t LocalStoreBytes(std::string_view text, uint32_t offset);

}  // namespace launchgate
