#pragma once

#include <string_view>

#include "lib/module/code_image.h"

namespace launchgate {

// Reads the layouts of CUDA 12 (ELF ABI version 7) and 13 (version 8). Damage is DATA_LOSS, and a
// later layout CannotJudge. A kernel with local memory has `spill_bytes` only if the toolkit marks
// spill stores, and the architecture's instructions are known.
absl::StatusOr<CodeImage> ReadCubin(std::string_view bytes, bool find_grid_syncs = true);

// Whether a call of this function of the driver's makes the driver set up a heap on the device.
bool NeedsDeviceHeap(std::string_view function);

}  // namespace launchgate
