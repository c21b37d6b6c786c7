// Indexes a part's kernels by the targets that hold them. The index is the same for every GPU.
#pragma once

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/policy/image.h"

namespace launchgate {

inline bool HasKernels(const v1::ImageFacts& image) {
  return !image.kernel_names().empty() || image.kernels_not_read();
}

inline ImageKind KindOf(const v1::ImageFacts& image) {
  return ParseTarget(image.format(), image.target());
}

using ImageKinds = absl::InlinedVector<ImageKind, 8>;

// The format and target of each image.
ImageKinds KindsOf(const v1::FatbinFacts& fatbin);

// Cubins, then PTX, then link-time code, each from the oldest on.
inline auto TargetOrder(const ImageKind& kind) {
  return std::tuple(kind.format != v1::MODULE_FORMAT_CUBIN, kind.format, kind.sm, kind.suffix);
}

// "sm_80", "PTX sm_90a"; and back.
std::string TargetText(const ImageKind& target);
ImageKind ParseTargetText(std::string_view text);

// "sm_80, sm_90a, PTX sm_90"
std::string TargetsText(std::span<const ImageKind> targets);

// The newest CUDA release that built any image of the part; 0 if no image tells.
int ToolkitOf(const v1::Part& part);

// Points into the workload, which is valid and must outlive it.
struct PartIndex {
  // Bit N stands for targets[N]. Any targets past the 64th share the last bit.
  using TargetSet = uint64_t;

  struct Kernel {
    auto operator<=>(const Kernel&) const = default;

    TargetSet StubIn() const { return held_in & ~works_in; }
    // The kernel only returns, on every target.
    bool IsEmpty() const { return works_in == 0 && !has_loud_stub; }
    // Where the kernel works or, if that is nowhere, where it is held.
    TargetSet Best() const { return works_in != 0 ? works_in : held_in; }

    // The targets whose images hold the kernel, and the targets in which the kernel is no stub.
    TargetSet held_in = 0;
    TargetSet works_in = 0;
    // All the targets of the fatbins that hold the kernel. Empty if only bare images do.
    TargetSet built_for = 0;
    // In some target the kernel is a stub that prints, asserts or traps.
    bool has_loud_stub = false;
  };

  PartIndex(const v1::Workload& workload, uint32_t number);

  TargetSet SetOf(const ImageKind& target) const;
  std::vector<ImageKind> TargetsIn(TargetSet set) const;
  std::string Text(TargetSet set) const { return TargetsText(TargetsIn(set)); }

  template <typename Predicate>
  TargetSet SetWhere(Predicate is_member) const {
    TargetSet set = 0;
    for (const ImageKind& target : TargetsIn(~TargetSet{0})) {
      if (std::invoke(is_member, target)) set |= SetOf(target);
    }
    return set;
  }

  uint32_t number;
  const v1::Part* part;
  // The distinct targets, in TargetOrder.
  std::vector<ImageKind> targets;
  // For each fatbin, the format and target of each image.
  std::vector<ImageKinds> kinds;
  // The part's kernels, by their index in the workload's kernel names.
  absl::flat_hash_map<uint32_t, Kernel> kernels;
  int toolkit = 0;
  bool all_kernels_read = true;
  bool is_nvidia = false;
};

}  // namespace launchgate
