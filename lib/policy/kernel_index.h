#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/policy/kernel_names.h"

namespace launchgate {

// Finds kernels by any of their names without going through them all. Immutable, so safe from
// many threads.
class KernelIndex {
 public:
  KernelIndex() = default;
  // `kernels` must outlive this.
  explicit KernelIndex(const Kernels& kernels);

  // As KernelsNamed and FindKernel.
  KernelList Named(std::string_view name) const;
  absl::StatusOr<const v1::KernelFacts*> Find(std::string_view name) const;

  uint64_t heap_bytes() const { return entries_.capacity() * sizeof(Entry); }

 private:
  // The hash of one spelling, and its kernel's place.
  using Entry = std::pair<uint32_t, int>;

  const Kernels* kernels_ = &v1::ModuleFacts::default_instance().kernels();
  // Sorted.
  std::vector<Entry> entries_;
};

}  // namespace launchgate
