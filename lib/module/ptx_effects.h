#pragma once

#include <string_view>

#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

// Adds a kernel for each entry, with only its name and `stub`. It is quick, and takes any text.
void ListPtxKernels(std::string_view text, v1::ModuleFacts* module);

// Sets `stub` and `syncs_grid` for the module's kernels, from their PTX and that of the functions
// they call. Takes any text.
void MarkEffectsFromPtx(std::string_view text, v1::ModuleFacts* module);

}  // namespace launchgate
