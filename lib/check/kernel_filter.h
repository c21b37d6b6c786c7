// Takes kernels out of a workload's facts.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// Calls visit(ImageFacts&) with each image of a part, and with what was compiled of each.
template <typename Visit>
void ForEachImage(v1::Part* part, Visit visit) {
  for (v1::FatbinFacts& fatbin : *part->mutable_fatbins()) {
    for (v1::ImageFacts& image : *fatbin.mutable_images()) {
      visit(image);
      for (v1::ImageFacts& compiled : *image.mutable_compiled()) visit(compiled);
    }
  }
}

// False for a library of which the scan read only one image for each target.
bool AllKernelsAreRead(v1::Part* part);

// `removed` is in step with the workload's kernel names, which keep their indices.
void RemoveFromImages(const std::vector<bool>& removed, v1::Part* part);

using KernelMatcher = absl::FunctionRef<bool(const std::string& entry_name)>;

// The workload without the kernels that match, and without their launches. A library that was read
// only in part stays whole. INVALID_ARGUMENT if that leaves no kernel. `workload` is valid.
absl::StatusOr<v1::Workload> WithoutKernels(v1::Workload workload, KernelMatcher is_ignored);

// "blas::gemm" for the entry name of any instance of that template; the name itself if it is not
// mangled. Unlike a whole demangler, this takes bounded time and stack, so the daemon can call it.
std::string QualifiedName(const std::string& entry_name);

}  // namespace launchgate
