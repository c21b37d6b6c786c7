#include "lib/module/other_images.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "lib/module/code_image.h"
#include "lib/module/demangle.h"

namespace launchgate {

void ListKernelsInOtherImages(std::string_view fatbin, const FatbinIndex& index, uint64_t max_bytes,
                              v1::ModuleFacts* facts) {
  absl::flat_hash_set<std::string_view> chosen;
  for (const v1::KernelFacts& kernel : facts->kernels()) chosen.insert(kernel.name());
  std::map<std::string, std::vector<std::string>> targets_by_kernel;
  for (size_t i = 0; i < index.entries.size(); ++i) {
    const FatbinEntry& entry = index.entries[i];
    const v1::Image& listed = facts->images(static_cast<int>(i));
    if (listed.chosen() || entry.payload_bytes == 0 || entry.unpacked_bytes > max_bytes) continue;
    const std::string image = UnpackImage(fatbin, entry, max_bytes).value_or("");
    max_bytes -= entry.unpacked_bytes;
    const auto other = ReadCodeImage(image, entry.kind.format, Detail::kFigures);
    if (!other.ok()) continue;
    for (const v1::KernelFacts& kernel : other->facts.kernels()) {
      if (chosen.contains(kernel.name())) continue;
      std::vector<std::string>& targets = targets_by_kernel[kernel.name()];
      if (std::ranges::find(targets, listed.target()) == targets.end())
        targets.push_back(listed.target());
    }
  }
  for (const auto& [name, targets] : targets_by_kernel) {
    v1::KernelFacts* kernel = facts->add_kernels_in_other_images();
    kernel->set_name(name);
    kernel->set_demangled_name(Demangle(name));
    kernel->mutable_targets()->Assign(targets.begin(), targets.end());
  }
}

}  // namespace launchgate
