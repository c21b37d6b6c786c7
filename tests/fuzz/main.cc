#include <cstdint>

#include "tests/fuzz/server_targets.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/workload_targets.h"

// The build names one of the targets.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (!launchgate::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size})) std::abort();
  return 0;
}
