#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/policy/image.h"

namespace launchgate {

struct Cubin {
  ImageKind kind;
  // The kernels, the globals, the toolkit's version and whether there is a device heap.
  v1::ModuleFacts facts;
  // In step with the kernels: their spill stores, from the marks that ptxas leaves on them. Empty
  // if the toolkit leaves none, or the architecture's instructions are not known.
  std::vector<uint64_t> marked_spill_bytes;
};

// Reads the layouts of CUDA 12 (ELF ABI version 7) and 13 (version 8). Damage is DATA_LOSS, and a
// later layout CannotJudge.
// Finding grid syncs means decoding most of the code, which takes as long as all the rest.
absl::StatusOr<Cubin> ReadCubin(std::string_view bytes, bool find_grid_syncs = true);

// A cubin's facts, with the marked spills as its kernels' own.
v1::ModuleFacts FactsWithSpills(Cubin cubin);

// Whether calling a function of the driver's makes it set up a heap on the device.
bool NeedsDeviceHeap(std::string_view function);

}  // namespace launchgate
