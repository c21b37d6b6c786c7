#include "lib/policy/summary.h"

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using absl::StrAppend;

// Percent-encodes all that an entry name cannot hold, so no name can end a field or the line.
void AppendName(std::string_view name, std::string* line) {
  for (const char c : name) {
    if (absl::ascii_isalnum(c) || c == '_' || c == '$' || c == '.') {
      *line += c;
    } else {
      StrAppend(line, "%", absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2));
    }
  }
}

// Three 32-bit axes can pass 64 bits, and the line gives the exact count.
void AppendCount(uint64_t count, const Dim3& shape, std::string* line) {
  if (count != kSaturated) return StrAppend(line, count);
  StrAppend(line, std::max<absl::uint128>(count, absl::uint128{shape.x} * shape.y * shape.z));
}

void AppendFault(const Finding& f, const LaunchSpec& launch, std::string* line) {
  const auto versions = [&](std::string_view name, uint64_t required, uint64_t actual) {
    StrAppend(line, name, "(required=", VersionText(static_cast<int64_t>(required)),
              ",actual=", VersionText(static_cast<int64_t>(actual)), ")");
  };
  const auto over = [&](std::string_view name) {
    StrAppend(line, name, "(requested=", f.requested, ",max=", f.limit, ")");
  };
  const auto own_name = [&] {
    return absl::AsciiStrToLower(absl::StripPrefix(v1::Code_Name(f.code), "CODE_"));
  };
  const std::string_view axis = std::string_view("xyz").substr(f.axis, 1);
  switch (f.code) {
    case v1::CODE_COMPUTE_CAPABILITY:
      return versions("sm_version", f.requested, f.limit);
    case v1::CODE_PTX_VERSION:
      return versions("ptx_version", f.requested, f.limit);
    case v1::CODE_DRIVER_VERSION:
      return versions("driver_version", f.limit, f.requested);
    case v1::CODE_THREADS_DEVICE:
    case v1::CODE_THREADS_REGISTERS:
    case v1::CODE_THREADS_LAUNCH_BOUNDS:
      return over("threads_per_block");
    case v1::CODE_SHARED_MEMORY_LIMIT:
    case v1::CODE_SHARED_MEMORY_NEEDS_OPT_IN:
      return over("shared_memory");
    case v1::CODE_SHARED_MEMORY_CARVEOUT:
      return StrAppend(line, "shared_carveout(requested=", launch.shared_carveout_percent,
                       ",max=100)");
    case v1::CODE_COOPERATIVE_UNSUPPORTED:
      return StrAppend(line, "cooperative_launch");
    case v1::CODE_COOPERATIVE_RESIDENCY:
      return StrAppend(line, "cooperative_residency(required=", f.requested, ",limit=", f.limit,
                       ")");
    case v1::CODE_GRID_DIM:
    case v1::CODE_BLOCK_DIM:
    case v1::CODE_CONTRACT_MAX_BLOCK:
    case v1::CODE_CONTRACT_COORDINATES:
      return over(absl::StrCat(own_name(), "_", axis));
    case v1::CODE_REQUIRED_BLOCK:
    case v1::CODE_CLUSTER_REQUIRED_SHAPE:
    case v1::CODE_CONTRACT_BLOCK:
    case v1::CODE_CONTRACT_CLUSTER:
      return StrAppend(line, own_name(), "_", axis, "(required=", f.limit, ",actual=", f.requested,
                       ")");
    case v1::CODE_CONTRACT_SHARED_BYTES:
    case v1::CODE_CONTRACT_OCCUPANCY:
      return StrAppend(line, own_name(), "(required=", f.limit, ",actual=", f.requested, ")");
    case v1::CODE_CLUSTER_GRID:
    case v1::CODE_CONTRACT_SHARED_ALIGNMENT:
      return StrAppend(line, own_name(), "(requested=", f.requested, ",multiple_of=", f.limit, ")");
    case v1::CODE_GLOBAL_MEMORY:
    case v1::CODE_LOCAL_MEMORY_PER_THREAD:
    case v1::CODE_LOCAL_MEMORY_RESERVATION:
    case v1::CODE_CLUSTER_SIZE:
    case v1::CODE_CLUSTER_RANK:
    case v1::CODE_TENSOR_MEMORY:
    case v1::CODE_CONTRACT_RANK:
    case v1::CODE_CONTRACT_SPILLS:
      return over(own_name());
    default:
      return StrAppend(line, own_name());
  }
}

}  // namespace

std::string SummaryLine(std::string_view kernel, const LaunchSpec& launch,
                        const Assessment& assessment) {
  std::string line;
  line.reserve(256 + kernel.size());
  line += "cuda-kernel-capability-v1|kernel=";
  AppendName(kernel, &line);
  if (assessment.decision == v1::DECISION_REJECT) {
    line += "|status=blocked|fix=";
  } else {
    line += assessment.decision == v1::DECISION_ADMIT ? "|status=ok" : "|status=unknown";
  }
  const Finding* too_large = nullptr;
  for (const Finding& finding : assessment.findings()) {
    if (&finding != assessment.findings().data()) line += ',';
    AppendFault(finding, launch, &line);
    if (finding.code == v1::CODE_COOPERATIVE_RESIDENCY) too_large = &finding;
  }
  const Dim3& grid = launch.grid;
  const Dim3& block = assessment.block;
  StrAppend(&line, "|grid=[", grid.x, ", ", grid.y, ", ", grid.z, "]|block=[", block.x, ", ",
            block.y, ", ", block.z, "]|grid_blocks=");
  AppendCount(assessment.grid_blocks, grid, &line);
  line += "|threads_per_block=";
  AppendCount(assessment.threads_per_block, block, &line);
  StrAppend(&line, "|dynamic_shared_bytes=", launch.dynamic_shared_bytes);
  if (too_large != nullptr) {
    StrAppend(&line, "|cooperative_resident_block_limit=", too_large->limit,
              "|cooperative_residency=blocked(required=", too_large->requested,
              ",limit=", too_large->limit, ")");
  } else if (launch.cooperative && assessment.resident_blocks.has_value()) {
    StrAppend(&line, "|cooperative_resident_block_limit=", *assessment.resident_blocks);
  }
  return line;
}

}  // namespace launchgate
