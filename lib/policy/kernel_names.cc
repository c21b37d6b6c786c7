#include "lib/policy/kernel_names.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

bool EqualIgnoringSpaces(std::string_view a, std::string_view b) {
  const auto dense = std::views::filter([](char c) { return c != ' '; });
  return std::ranges::equal(a | dense, b | dense);
}

// The Levenshtein distance, or `bound` if that is smaller.
size_t EditDistance(std::string_view a, std::string_view b, size_t bound) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= bound) return bound;
  // Mangled names share long beginnings and ends.
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  for (; !a.empty() && !b.empty() && a.back() == b.back(); a.remove_suffix(1)) b.remove_suffix(1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
    if (std::ranges::min(row) >= bound) return bound;
  }
  return std::min(row.back(), bound);
}

// "f(int) [_Z1fi]". Two kernels can demangle alike, and then only the entry name tells them apart.
std::string BothNames(const v1::KernelFacts& kernel, size_t max_bytes) {
  std::string entry = Printable(kernel.name(), max_bytes);
  if (kernel.demangled_name().empty()) return entry;
  return absl::StrCat(Printable(kernel.demangled_name(), max_bytes), " [", entry, "]");
}

// Lists as many kernels as start within `max_bytes`.
std::string List(const KernelList& kernels, size_t max_bytes, size_t max_name_bytes) {
  std::string text;
  size_t shown = 0;
  for (; shown < kernels.size() && text.size() < max_bytes; ++shown) {
    absl::StrAppend(&text, shown == 0 ? "" : "; ", BothNames(*kernels[shown], max_name_bytes));
  }
  if (shown < kernels.size()) absl::StrAppend(&text, " and ", kernels.size() - shown, " more");
  return text;
}

}  // namespace

KernelList AllOf(const Kernels& kernels) {
  return {kernels.pointer_begin(), kernels.pointer_end()};
}

std::string_view WithoutFilePrefix(std::string_view entry_name) {
  const size_t end =
      entry_name.starts_with("__nv_static_") ? entry_name.find("__Z") : std::string_view::npos;
  return end != std::string_view::npos ? entry_name.substr(end + 1) : entry_name;
}

std::string_view WithoutParameters(std::string_view name) {
  absl::ConsumePrefix(&name, "void ");
  int depth = 0;
  for (size_t i = name.size(); i-- > 0;) {
    if (name[i] == ')') ++depth;
    if (name[i] == '(' && --depth == 0) return name.substr(0, i);
  }
  return name;
}

std::string_view ShortName(const v1::KernelFacts& kernel) {
  if (kernel.demangled_name().empty()) return kernel.name();
  // A return type such as std::enable_if<...>::type ends at the last space outside any bracket.
  const std::string_view name = WithoutParameters(kernel.demangled_name());
  int parentheses = 0;
  int angles = 0;
  for (size_t i = name.size(); i-- > 0;) {
    parentheses += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (parentheses != 0) continue;
    angles += static_cast<int>(name[i] == '>') - static_cast<int>(name[i] == '<');
    if (name[i] == ' ' && angles == 0) return name.substr(i + 1);
  }
  return name;
}

bool IsNamed(const v1::KernelFacts& kernel, std::string_view name) {
  const std::string_view full = kernel.demangled_name();
  return kernel.name() == name ||
         (!full.empty() && (full == name || EqualIgnoringSpaces(name, ShortName(kernel)) ||
                            EqualIgnoringSpaces(name, WithoutParameters(full)) ||
                            EqualIgnoringSpaces(absl::StripPrefix(name, "void "),
                                                absl::StripPrefix(full, "void "))));
}

KernelList KernelsNamed(const Kernels& kernels, std::string_view name) {
  const auto exact = std::partition_point(
      kernels.begin(), kernels.end(), [&](const v1::KernelFacts& k) { return k.name() < name; });
  if (exact != kernels.end() && exact->name() == name) return {&*exact};
  KernelList matches;
  for (const v1::KernelFacts& kernel : kernels) {
    if (IsNamed(kernel, name)) matches.push_back(&kernel);
  }
  return matches;
}

absl::Status AmbiguousName(std::string_view name, const KernelList& candidates) {
  // No name is cut, since the user is to copy one.
  constexpr size_t kMostBytes = 64 << 10;
  const std::string list = List(candidates, kMostBytes, kMostBytes);
  return absl::InvalidArgumentError(
      name.empty() ? absl::StrCat("name a kernel; the module has ", candidates.size(), ": ", list)
                   : absl::StrCat("\"", Printable(name, 200), "\" could be any of ",
                                  candidates.size(), " kernels: ", list));
}

absl::StatusOr<const v1::KernelFacts*> OnlyMatch(std::string_view name, const KernelList& matches) {
  if (matches.size() > 1) return AmbiguousName(name, matches);
  return matches.empty() ? nullptr : matches.front();
}

absl::StatusOr<const v1::KernelFacts*> FindKernel(const v1::ModuleFacts& module,
                                                  std::string_view name) {
  return OnlyMatch(name,
                   name.empty() ? AllOf(module.kernels()) : KernelsNamed(module.kernels(), name));
}

KernelList InstancesOfTemplate(const v1::ModuleFacts& module, std::string_view name) {
  KernelList instances = AllOf(module.kernels());
  std::erase_if(instances, [&](const v1::KernelFacts* kernel) {
    std::string_view scoped = ShortName(*kernel);
    scoped = scoped.substr(0, scoped.find('<'));
    return !absl::ConsumeSuffix(&scoped, name) || !(scoped.empty() || scoped.ends_with("::"));
  });
  return instances;
}

const v1::KernelFacts* NearestKernel(const v1::ModuleFacts& module, std::string_view name) {
  // Edit distance is quadratic, and a caller chooses the name.
  constexpr size_t kLongestCompared = 256;
  constexpr uint64_t kMostSteps = 20'000'000;
  if (name.empty() || name.size() > kLongestCompared) return nullptr;
  const v1::KernelFacts* nearest = nullptr;
  size_t distance = std::min<size_t>(4, name.size() / 3 + 1);
  const v1::KernelFacts* containing = nullptr;
  uint64_t steps = 0;
  for (const v1::KernelFacts& kernel : module.kernels()) {
    steps += name.size() * (kernel.name().size() + kernel.demangled_name().size());
    if (steps > kMostSteps) break;
    for (const std::string_view candidate : {std::string_view(kernel.name()), ShortName(kernel)}) {
      if (const size_t found = EditDistance(name, candidate, distance); found < distance) {
        distance = found;
        nearest = &kernel;
      }
      // Triton appends its specialisation to a name, and C++ wraps one in scopes and arguments.
      if (containing == nullptr && name.size() >= 3 &&
          absl::StrContainsIgnoreCase(candidate, name)) {
        containing = &kernel;
      }
    }
  }
  return nearest != nullptr ? nearest : containing;
}

std::string ListKernels(const KernelList& kernels) { return List(kernels, 3000, 200); }

}  // namespace launchgate
