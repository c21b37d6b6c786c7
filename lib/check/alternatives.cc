#include "lib/check/alternatives.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/check/known_libraries.h"
#include "lib/check/packages.h"

namespace launchgate {
namespace {

// A package's numbers may stand for anything. Outside a package, only those in a name with "cuda"
// are surely a choice: build1/ and build2/ are two jobs.
std::string PathWithoutNumbers(const Member& member) {
  std::string path;
  for (const std::string_view name : absl::StrSplit(member.index.part->path(), '/')) {
    const bool is_choice = !member.package.name().empty() || absl::StrContains(name, "cuda");
    std::ranges::copy_if(name, std::back_inserter(path),
                         [&](char c) { return !is_choice || !absl::ascii_isdigit(c); });
    path += '/';
  }
  return path;
}

// Equal for parts that may be alternatives; empty for a part that the job is known to need.
std::string KeyOf(const Member& member) {
  const v1::Part& part = *member.index.part;
  const bool is_optional = member.role == Role::kOrdinary || member.role == Role::kHostCode ||
                           member.role == Role::kNvidiaCore;
  if (!is_optional || !part.error().empty()) return "";
  if (member.is_only_compiler()) {
    // Triton takes no ptxas but one from its own folder.
    const bool of_triton = member.compiler->kind == CompilerKind::kTritonPtxas;
    return absl::StrCat("compiler ", CompilerName(member.compiler->kind),
                        of_triton ? part.path().substr(0, part.path().rfind('/')) : "");
  }
  if (member.role == Role::kNvidiaCore) return absl::StrCat("core ", LibraryStem(part.soname()));
  return absl::StrCat("build ", PackageTitle(member.package), " ", PathWithoutNumbers(member));
}

bool HaveMostKernelsInCommon(const PartIndex& a, const PartIndex& b) {
  const size_t shared = std::ranges::count_if(
      b.kernels, [&](const auto& kernel) { return a.kernels.contains(kernel.first); });
  return (a.kernels.empty() && b.kernels.empty()) ||
         shared > std::min(a.kernels.size(), b.kernels.size()) / 2;
}

}  // namespace

std::vector<Alternatives> FindAlternatives(std::span<const Member> members) {
  std::vector<Alternatives> lists;
  absl::flat_hash_map<std::string, size_t> list_of_key;
  for (size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    const auto [entry, is_new] = list_of_key.try_emplace(KeyOf(member), lists.size());
    const bool joins =
        !is_new && !entry->first.empty() &&
        (member.is_only_compiler() || member.role == Role::kNvidiaCore ||
         HaveMostKernelsInCommon(members[lists[entry->second].front()].index, member.index));
    (joins ? lists[entry->second] : lists.emplace_back()).push_back(i);
  }
  return lists;
}

}  // namespace launchgate
