#include "lib/policy/summary.h"

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/policy/assess/rules.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using absl::StrAppend;
using absl::StrCat;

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

// The summary column of the rule table. Each gives one entry of the line's `fix` field.
namespace entry {

std::string Name(const Finding& f) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Code_Name(f.code), "CODE_"));
}

std::string NameWithAxis(const Finding& f) { return StrCat(Name(f), "_", AxisName(f.axis)); }

std::string OverAs(std::string_view name, const Finding& f) {
  return StrCat(name, "(requested=", f.requested, ",max=", f.limit, ")");
}

std::string RequiredAs(std::string_view name, const Finding& f) {
  return StrCat(name, "(required=", f.limit, ",actual=", f.requested, ")");
}

std::string VersionsAs(std::string_view name, uint64_t required, uint64_t actual) {
  return StrCat(name, "(required=", VersionText(static_cast<int64_t>(required)),
                ",actual=", VersionText(static_cast<int64_t>(actual)), ")");
}

std::string Over(const Finding& f) { return OverAs(Name(f), f); }
std::string OverOnAxis(const Finding& f) { return OverAs(NameWithAxis(f), f); }
std::string Threads(const Finding& f) { return OverAs("threads_per_block", f); }
std::string SharedMemory(const Finding& f) { return OverAs("shared_memory", f); }
std::string Required(const Finding& f) { return RequiredAs(Name(f), f); }
std::string RequiredOnAxis(const Finding& f) { return RequiredAs(NameWithAxis(f), f); }
std::string SmVersion(const Finding& f) { return VersionsAs("sm_version", f.requested, f.limit); }
std::string PtxVersion(const Finding& f) { return VersionsAs(Name(f), f.requested, f.limit); }
std::string DriverVersion(const Finding& f) { return VersionsAs(Name(f), f.limit, f.requested); }
std::string CooperativeLaunch(const Finding&) { return "cooperative_launch"; }

std::string Carveout(const Finding& f) {
  return StrCat("shared_carveout(requested=", static_cast<int64_t>(f.requested), ",max=", f.limit,
                ")");
}

std::string MultipleOf(const Finding& f) {
  return StrCat(Name(f), "(requested=", f.requested, ",multiple_of=", f.limit, ")");
}

std::string CooperativeResidency(const Finding& f) {
  return StrCat(Name(f), "(required=", f.requested, ",limit=", f.limit, ")");
}

}  // namespace entry

constexpr std::array kEntries = {
#define RULE(code, stage, error, scope, occupancy, wording, summary, ...) entry::summary,
#include "lib/policy/assess/rules.inc"
#undef RULE
};

}  // namespace

void WriteSummaryLine(std::string_view kernel, const LaunchSpec& launch,
                      const Assessment& assessment, std::string* to) {
  std::string& line = *to;
  line.clear();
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
    line += kEntries[RowOf(finding.code)](finding);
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
}

std::string SummaryLine(std::string_view kernel, const LaunchSpec& launch,
                        const Assessment& assessment) {
  std::string line;
  WriteSummaryLine(kernel, launch, assessment, &line);
  return line;
}

std::string UnknownSummaryLine(std::string_view kernel, const LaunchSpec& launch) {
  Assessment unknown;
  unknown.block = launch.block;
  unknown.grid_blocks = Volume(launch.grid);
  unknown.threads_per_block = Volume(launch.block);
  return SummaryLine(kernel, launch, unknown);
}

}  // namespace launchgate
