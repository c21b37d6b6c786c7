#include "lib/check/compilers.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/check/known_libraries.h"
#include "lib/check/part_index.h"
#include "lib/check/remedies.h"

namespace launchgate {
namespace {

// 124 for "12.4" and for "12.4.127".
int MajorAndMinor(std::string_view version) {
  return ParseVersion(version.substr(0, version.find('.', version.find('.') + 1)));
}

int ReleaseOf(const v1::Part& part, CompilerKind kind) {
  if (!part.compiler_version().empty()) return ParseVersion(part.compiler_version());
  // Where its own targets are not known, XLA is taken to know those of the toolkit that built it.
  if (kind == CompilerKind::kXla) return ToolkitOf(part);
  const std::string_view soname = part.soname();
  if (soname.starts_with("libnvrtc-builtins")) {
    return MajorAndMinor(soname.substr(std::min(soname.find(".so.") + 4, soname.size())));
  }
  // NVIDIA's packages of the toolkit have the toolkit's version.
  const std::string& package = part.package().name();
  const bool of_toolkit = package.starts_with("nvidia-") || package.starts_with("cuda-");
  return of_toolkit ? MajorAndMinor(part.package().version()) : 0;
}

}  // namespace

CompilerKind CompilerKindOfName(std::string_view soname) {
  if (soname == "ptxas" || soname.starts_with("ptxas-")) return CompilerKind::kPtxas;
  if (!absl::StrContains(soname, ".so")) return CompilerKind::kNone;
  if (soname.starts_with("libnvrtc") && IsNvidiaLibrary(soname)) return CompilerKind::kNvrtc;
  if (soname.starts_with("libnvJitLink")) return CompilerKind::kNvJitLink;
  return HoldsXla(soname) ? CompilerKind::kXla : CompilerKind::kNone;
}

std::optional<RunTimeCompiler> CompilerOf(const v1::Part& part) {
  CompilerKind kind = CompilerKindOfName(part.soname());
  // A recording shows what the job compiled.
  if (kind == CompilerKind::kNone || part.has_recording()) return std::nullopt;
  if (kind == CompilerKind::kPtxas && (absl::StrContains(part.path(), "triton/backends/") ||
                                       absl::StrContains(part.path(), "triton/third_party/"))) {
    kind = CompilerKind::kTritonPtxas;
  }
  const int cuda = ReleaseOf(part, kind);
  return cuda != 0 ? std::optional(RunTimeCompiler{kind, cuda}) : std::nullopt;
}

std::string ReleaseWithTargets(const std::set<int>& targets) {
  int release = 0;
  for (const int target : targets) release = std::max(release, FirstToolkitFor(target));
  return release != 0 ? VersionText(release) : "";
}

std::string_view CompilerName(CompilerKind kind) {
  switch (kind) {
    case CompilerKind::kTritonPtxas:
      return "Triton's ptxas";
    case CompilerKind::kNvrtc:
      return "NVRTC";
    case CompilerKind::kNvJitLink:
      return "nvJitLink";
    case CompilerKind::kXla:
      return "XLA";
    default:
      return "ptxas";
  }
}

std::string RunTimeKernelsNote(std::span<const v1::Part* const> parts) {
  std::set<std::string_view> tools;
  for (const v1::Part* part : parts) {
    if (const std::optional<RunTimeCompiler> compiler = CompilerOf(*part)) {
      tools.insert(CompilerName(compiler->kind));
    } else if (part->links_compiler() && !part->has_recording()) {
      tools.insert(CompilerName(CompilerKind::kNvrtc));
    }
  }
  if (tools.empty()) return "";
  return absl::StrCat("a scan cannot see the kernels that are made at run time (",
                      absl::StrJoin(tools, ", "), ")");
}

}  // namespace launchgate
