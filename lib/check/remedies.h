// Chooses what can close a gap. docs/check.md states the rules, and gap_words.h has the words.
#pragma once

#include "launchgate/v1/check.pb.h"
#include "lib/check/missing_kernels.h"

namespace launchgate {

// For kernels that have no code for a GPU, or are stubs there.
v1::GapRemedy RemedyForMissing(const PartIndex& index, const MissingKernels& missing,
                               int compute_capability);

// Whether stubs that trap or print look like code that needs the GPU's `a` target.
bool MayLackSpecificTarget(const PartIndex& index, const MissingKernels& missing,
                           int compute_capability);

// The CUDA release whose driver would load the code; 0 unless the violation is that code is too new
// for the driver.
int DriverThatLoads(const v1::Violation& violation, int compute_capability);

// The first CUDA release that compiles for a GPU; 0 where none is known.
int FirstToolkitFor(int compute_capability);

// Whether a CUDA release is too old or too new to compile for a GPU; otherwise unspecified.
v1::GapRemedy RemedyForToolkit(int toolkit, int compute_capability);

// Whether all the targets are `a` or `f` targets, and one is of the GPU's own family.
bool AreSpecificToFamily(std::span<const ImageKind> targets, int compute_capability);

}  // namespace launchgate
