#include "lib/policy/kernel_index.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace launchgate {
namespace {

// Equal for all that IsNamed takes as one spelling.
uint32_t HashOf(std::string_view name) {
  std::string dense(name);
  std::erase(dense, ' ');
  std::string_view rest = dense;
  while (rest.starts_with("void")) rest = absl::StripPrefix(rest, "void");
  return std::hash<std::string_view>()(rest);
}

}  // namespace

KernelIndex::KernelIndex(const Kernels& kernels) : kernels_(&kernels) {
  for (int i = 0; i < kernels.size(); ++i) {
    entries_.emplace_back(HashOf(kernels[i].name()), i);
    if (kernels[i].demangled_name().empty()) continue;
    entries_.emplace_back(HashOf(kernels[i].demangled_name()), i);
    entries_.emplace_back(HashOf(WithoutParameters(kernels[i].demangled_name())), i);
    entries_.emplace_back(HashOf(ShortName(kernels[i])), i);
  }
  std::ranges::sort(entries_);
  entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());
  entries_.shrink_to_fit();
}

KernelList KernelIndex::Named(std::string_view name) const {
  KernelList matches;
  for (const auto& [hash, i] :
       std::ranges::equal_range(entries_, HashOf(name), {}, &Entry::first)) {
    const v1::KernelFacts& kernel = (*kernels_)[i];
    if (kernel.name() == name) return {&kernel};
    if (IsNamed(kernel, name)) matches.push_back(&kernel);
  }
  return matches;
}

absl::StatusOr<const v1::KernelFacts*> KernelIndex::Find(std::string_view name) const {
  return OnlyMatch(name, name.empty() ? AllOf(*kernels_) : Named(name));
}

}  // namespace launchgate
