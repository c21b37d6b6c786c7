// What a kernel's code can do, as far as that tells a stub or a grid sync. ptx_effects.cc reads it
// from PTX, and machine_code.h from a cubin.
#pragma once

#include <cstdint>
#include <string_view>

#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

// A set of the bits below.
using Effects = uint8_t;

// It touches memory that is not its own, reads a clock, or has an instruction that is not
// recognised.
inline constexpr Effects kDoesWork = 1 << 0;
inline constexpr Effects kReadsParameters = 1 << 1;
inline constexpr Effects kPrints = 1 << 2;
inline constexpr Effects kAsserts = 1 << 3;
inline constexpr Effects kTraps = 1 << 4;
// A cooperative launch passes the address of the grid's barrier in these two registers.
inline constexpr Effects kReadsEnvreg1 = 1 << 5;
inline constexpr Effects kReadsEnvreg2 = 1 << 6;

// Of calling a function that the module does not define.
inline Effects EffectsOfExtern(std::string_view function) {
  if (function == "vprintf") return kPrints;
  return function == "__assertfail" ? kAsserts : kDoesWork;
}

// Sets `stub` and `syncs_grid`.
inline void SetEffects(Effects effects, bool has_parameters, v1::KernelFacts* kernel) {
  const auto has = [effects](Effects any) { return (effects & any) != 0; };
  // grid.sync() traps where the barrier's address is null. A mere grid.is_valid() does not.
  kernel->set_syncs_grid(has(kReadsEnvreg1) && has(kReadsEnvreg2) && has(kTraps));
  kernel->clear_stub();
  // A kernel with no parameters is empty on purpose, as CUB's EmptyKernel is, or only says hello.
  if (!has_parameters || has(kDoesWork | kReadsEnvreg1 | kReadsEnvreg2)) return;
  // To print its arguments, check them or spin for as long as they say is a kernel's work too.
  if (has(kReadsParameters)) return;
  if (!has(kPrints | kAsserts | kTraps)) return kernel->set_stub(v1::STUB_RETURNS);
  if (has(kAsserts)) return kernel->set_stub(v1::STUB_ASSERTS);
  kernel->set_stub(has(kTraps) ? v1::STUB_TRAPS : v1::STUB_PRINTS);
}

}  // namespace launchgate
