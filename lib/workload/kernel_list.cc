#include "lib/workload/kernel_list.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/part_check.h"
#include "lib/check/validate.h"
#include "lib/module/demangle.h"
#include "lib/policy/kernel_names.h"
#include "lib/workload/scan/kernel_table.h"

namespace launchgate {

v1::KernelFacts WithNames(const std::string& entry_name, v1::KernelFacts kernel) {
  kernel.set_name(entry_name);
  kernel.set_demangled_name(DemangleInTime(entry_name));
  return kernel;
}

std::string KernelTitleOf(const std::string& entry_name) {
  return WithoutBuildNamespaces(ShortName(WithNames(entry_name)));
}

const std::string& KernelTitles::Of(const std::string& entry_name) {
  const auto [entry, is_new] = titles_.try_emplace(&entry_name);
  if (is_new) entry->second = KernelTitleOf(entry_name);
  return entry->second;
}

std::string WithoutBuildNamespaces(std::string_view demangled) {
  std::string kept;
  for (const std::string_view piece : absl::StrSplit(demangled, "::")) {
    const bool of_build =
        (piece.starts_with("CUB_") || piece.starts_with("THRUST_") || piece.starts_with("_V_")) &&
        absl::StrContains(piece, "0") &&
        std::ranges::all_of(piece, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    const bool is_last = piece.end() == demangled.end();
    if (is_last || !of_build || kept.empty()) absl::StrAppend(&kept, piece, is_last ? "" : "::");
  }
  return kept;
}

bool IsKernelGlob(std::string_view name) {
  int depth = 0;
  bool has_pointer = false;
  char before = 0;
  for (const char c : name) {
    if (c == '?' || (c == '*' && (depth == 0 || before == '<' || before == ','))) return true;
    has_pointer |= c == '*';
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (c != ' ') before = c;
  }
  return has_pointer && depth > 0;
}

bool MatchesKernel(const std::string& name_or_glob, const v1::KernelFacts& kernel) {
  if (!IsKernelGlob(name_or_glob)) return IsNamed(kernel, name_or_glob);
  return MatchesGlob(name_or_glob, kernel.name()) ||
         MatchesGlob(name_or_glob, WithoutBuildNamespaces(ShortName(kernel))) ||
         MatchesGlob(name_or_glob, kernel.demangled_name());
}

bool MatchesKernelOrTemplate(const std::string& glob, const std::string& entry_name) {
  return MatchesGlob(glob, QualifiedName(entry_name)) || MatchesKernel(glob, WithNames(entry_name));
}

std::vector<bool> KernelsMatching(const std::string& name_or_glob, const v1::Workload& workload) {
  const bool is_entry_name = std::ranges::count(workload.kernel_names(), name_or_glob) != 0;
  std::vector<bool> matches;
  for (const std::string& name : workload.kernel_names()) {
    matches.push_back(name_or_glob.empty() || name == name_or_glob ||
                      (!is_entry_name && MatchesKernel(name_or_glob, WithNames(name))));
  }
  return matches;
}

absl::Status KeepKernels(const std::string& name_or_glob, v1::Workload* workload) {
  if (name_or_glob.empty()) return absl::OkStatus();
  const std::vector<bool> kept = KernelsMatching(name_or_glob, *workload);
  const auto is_other = [&](const v1::BatchItem& item) {
    return !MatchesKernel(name_or_glob, WithNames(item.launch().kernel()));
  };
  if (std::ranges::count(kept, true) == 0 && std::ranges::all_of(workload->launches(), is_other)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "none of its ", Counted(kept.size(), "kernel"), " matches \"", Printable(name_or_glob, 200),
        "\"; a glob such as '*gemm*' matches a part of a name"));
  }
  google::protobuf::erase_if(*workload->mutable_launches(), is_other);
  std::vector<bool> others = kept;
  others.flip();
  const std::vector<bool> all(kept.size(), true);
  for (v1::Part& part : *workload->mutable_parts()) {
    for (v1::FatbinFacts& fatbin : *part.mutable_fatbins()) {
      google::protobuf::erase_if(*fatbin.mutable_recorded_kernels(), [&](const auto& kernel) {
        return !MatchesKernel(name_or_glob, WithNames(kernel.name()));
      });
    }
    // If a saved library was read only in part, the targets that lack a kernel are not known.
    const bool all_read = AllKernelsAreRead(&part);
    ForEachImage(&part, [](v1::ImageFacts& image) { image.clear_kernels_not_read(); });
    RemoveFromImages(all_read ? others : all, &part);
  }
  KernelTable::DropUnused(workload);
  return absl::OkStatus();
}

absl::StatusOr<v1::Workload> WithoutIgnoredKernels(const v1::Workload& workload,
                                                   const v1::CheckOptions& options) {
  ABSL_RETURN_IF_ERROR(ValidateWorkload(workload));
  size_t count = 0;
  const auto is_ignored = [&](const std::string& name) {
    const bool matches = std::ranges::any_of(
        options.ignore_kernels(),
        [&](const std::string& glob) { return MatchesKernelOrTemplate(glob, name); });
    count += matches ? 1 : 0;
    return matches;
  };
  ABSL_ASSIGN_OR_RETURN(v1::Workload kept, WithoutKernels(workload, is_ignored));
  kept.add_notes(count == 0 ? "no kernel has a name that is to be ignored"
                            : absl::StrCat("ignoring ", Counted(count, "kernel")));
  return kept;
}

v1::ModuleFacts KernelsForGpu(const v1::Workload& workload, uint32_t part, int compute_capability) {
  const PartIndex index(workload, part);
  // Each kernel's name, its figures and its image's target.
  std::set<std::tuple<std::string_view, uint32_t, std::string>> kernels;
  for (size_t i = 0; i < index.kinds.size(); ++i) {
    const std::optional<size_t> chosen = ChooseImage(index.kinds[i], compute_capability);
    if (!chosen.has_value()) continue;
    const v1::ImageFacts& image =
        AsLoaded(index.part->fatbins(i).images(*chosen), compute_capability);
    for (int k = 0; k < image.kernel_names_size(); ++k) {
      kernels.emplace(workload.kernel_names(image.kernel_names(k)), image.kernel_figures(k),
                      TargetText(index.kinds[i][*chosen]));
    }
  }
  v1::ModuleFacts module;
  for (const auto& [name, figures, target] : kernels) {
    (*module.add_kernels() = WithNames(std::string(name), workload.kernel_figures(figures)))
        .add_targets(target);
  }
  return module;
}

v1::ModuleFacts KernelsWithTargets(const v1::Workload& workload, uint32_t part) {
  const PartIndex index(workload, part);
  std::map<std::string_view, PartIndex::TargetSet> kernels;
  for (const auto& [name, kernel] : index.kernels)
    kernels[workload.kernel_names(name)] = kernel.held_in;
  v1::ModuleFacts module;
  for (const auto& [name, targets] : kernels) {
    v1::KernelFacts& kernel = *module.add_kernels() = WithNames(std::string(name));
    for (const ImageKind& target : index.TargetsIn(targets)) kernel.add_targets(TargetText(target));
  }
  return module;
}

}  // namespace launchgate
