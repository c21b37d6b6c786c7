#include "lib/check/kernel_filter.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "absl/debugging/internal/demangle.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/policy/kernel_names.h"

namespace launchgate {

bool AllKernelsAreRead(v1::Part* part) {
  bool all_read = true;
  ForEachImage(part, [&](const v1::ImageFacts& image) { all_read &= !image.kernels_not_read(); });
  return all_read;
}

void RemoveFromImages(const std::vector<bool>& removed, v1::Part* part) {
  ForEachImage(part, [&](v1::ImageFacts& image) {
    int count = 0;
    for (int i = 0; i < image.kernel_names_size(); ++i) {
      if (removed[image.kernel_names(i)]) continue;
      image.set_kernel_names(count, image.kernel_names(i));
      image.set_kernel_figures(count++, image.kernel_figures(i));
    }
    image.mutable_kernel_names()->Truncate(count);
    image.mutable_kernel_figures()->Truncate(count);
  });
}

absl::StatusOr<v1::Workload> WithoutKernels(v1::Workload workload, KernelMatcher is_ignored) {
  std::vector<bool> removed;
  absl::flat_hash_set<std::string_view> names;
  for (const std::string& name : workload.kernel_names()) {
    removed.push_back(is_ignored(name));
    if (removed.back()) names.insert(name);
  }
  if (!removed.empty() && std::ranges::count(removed, false) == 0) {
    return absl::InvalidArgumentError("every kernel is ignored");
  }
  google::protobuf::erase_if(*workload.mutable_launches(), [&](const v1::BatchItem& item) {
    return names.contains(item.launch().kernel());
  });
  for (v1::Part& part : *workload.mutable_parts()) {
    if (AllKernelsAreRead(&part)) RemoveFromImages(removed, &part);
    for (v1::FatbinFacts& fatbin : *part.mutable_fatbins()) {
      google::protobuf::erase_if(*fatbin.mutable_recorded_kernels(),
                                 [&](const auto& kernel) { return names.contains(kernel.name()); });
    }
  }
  return workload;
}

std::string QualifiedName(const std::string& entry_name) {
  std::array<char, 512> text{};
  const std::string name(WithoutFilePrefix(entry_name));
  if (!name.starts_with("_Z") ||
      !absl::debugging_internal::Demangle(name.c_str(), text.data(), text.size())) {
    return entry_name;
  }
  return absl::StrReplaceAll(absl::StripSuffix(text.data(), "()"), {{"<>", ""}});
}

}  // namespace launchgate
