// What becomes of each kernel of a part on one GPU, and the groups that the kernels then fall into.
#pragma once

#include <string_view>
#include <vector>

#include "launchgate/v1/check.pb.h"
#include "lib/check/missing_kernels.h"

namespace launchgate {

// Of several kernels with one name, the best fate counts.
enum class Fate : uint8_t { kNoCode, kFailsToLoad, kStub, kCannotLaunch, kNotKnown, kJit, kNative };

struct KernelFate {
  Fate fate = Fate::kNoCode;
  // Why, for kFailsToLoad and kCannotLaunch.
  const v1::Verdict* verdict = nullptr;
  // Why, for kNotKnown.
  std::string_view why;
  // For kStub, and for a stub that fails to load: what the stub does, and the image that holds it.
  v1::Stub stub = v1::STUB_UNSPECIFIED;
  ImageKind image;
};

// By a kernel's index in the workload's kernel names. A kernel that is not listed has no code.
using KernelFates = absl::flat_hash_map<uint32_t, KernelFate>;

size_t CountOf(const KernelFates& fates, Fate fate);

struct KernelGroups {
  WorkingKernels working;
  // Those with no code, and the stubs.
  std::vector<MissingKernels> missing;
  // Those that fail to load or to launch, or may.
  std::vector<std::pair<uint32_t, KernelFate>> failing;
};

// `each_is_meant` is as in MissingQuestion.
KernelGroups GroupByFate(const PartIndex& index, const KernelFates& fates, bool any_kernel_works,
                         bool each_is_meant);

}  // namespace launchgate
