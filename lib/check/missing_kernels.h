// Tells the kernels that are missing on a GPU by design from those that a job may need there.
// docs/check.md states the rules.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "lib/check/part_index.h"

namespace launchgate {

// Why kernels have no code for a GPU, or are stubs there. Only kFault counts against a part.
enum class Absence : uint8_t {
  kFault,
  // They only return, on every target.
  kEmpty,
  // They work only in `a` or `f` targets of other GPUs.
  kVariant,
  // The source's own __CUDA_ARCH__ guard leaves them out.
  kGuarded,
  // They are for older GPUs, in a part that was built for this GPU's generation.
  kSuperseded,
  // This GPU has kernels of its own in their place.
  kReplaced,
  // They are in bare images for other GPUs, or in a library that is known to choose by GPU.
  kNotChosen,
};

// Kernels that are built alike, and are missing in the same way.
struct MissingKernels {
  PartIndex::Kernel built;
  // Set where the GPU takes an image in which the kernels are stubs.
  v1::Stub stub = v1::STUB_UNSPECIFIED;
  ImageKind image;
  std::vector<uint32_t> names;
  Absence absence = Absence::kFault;
};

// How many kernels do real work on the GPU, by how they are built.
using WorkingKernels = std::map<PartIndex::Kernel, size_t>;

struct MissingQuestion {
  const PartIndex& index;
  int compute_capability = 0;
  const WorkingKernels& working;
  // The caller means each kernel of the part, and not only those that a job will call.
  bool each_is_meant = false;
};

bool IsStubForThisOrLaterGpu(const PartIndex& index, const MissingKernels& missing,
                             int compute_capability);

// Sets the absence of each.
void ExplainMissingKernels(const MissingQuestion& question, std::span<MissingKernels> missing);

}  // namespace launchgate
