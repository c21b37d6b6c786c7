// The compilers that a job runs to make kernels: which parts are such, and what each can build for.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "launchgate/v1/workload.pb.h"

namespace launchgate {

enum class CompilerKind : uint8_t { kNone, kTritonPtxas, kPtxas, kNvrtc, kNvJitLink, kXla };

struct RunTimeCompiler {
  CompilerKind kind = CompilerKind::kNone;
  // The CUDA release as major * 10 + minor.
  int cuda = 0;
};

// By a binary's soname or file name. Triton's ptxas is kPtxas here, since only its path tells.
CompilerKind CompilerKindOfName(std::string_view soname);

// Absent unless the part is a compiler, and the facts tell its release.
std::optional<RunTimeCompiler> CompilerOf(const v1::Part& part);

// The first CUDA release that has all these targets, such as "12.8"; empty for none.
std::string ReleaseWithTargets(const std::set<int>& targets);

// "Triton's ptxas", "NVRTC"
std::string_view CompilerName(CompilerKind kind);

// A line that says which tools make kernels that no scan sees. Empty if the parts show none.
std::string RunTimeKernelsNote(std::span<const v1::Part* const> parts);

}  // namespace launchgate
