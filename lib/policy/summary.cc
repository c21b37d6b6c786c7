#include "lib/policy/summary.h"

#include <algorithm>
#include <array>
#include <charconv>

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
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '$' || c == '.';
  };
  for (;;) {
    const size_t plain = std::ranges::find_if_not(name, is_plain) - name.begin();
    *line += name.substr(0, plain);
    if (plain == name.size()) return;
    StrAppend(line, "%", absl::Hex(static_cast<uint8_t>(name[plain]), absl::kZeroPad2));
    name.remove_prefix(plain + 1);
  }
}

// Writes the fields that every line has, on the stack. With StrAppend, they are a fifth of all that
// a verdict costs the daemon.
class ShapeFields {
 public:
  ShapeFields(const LaunchSpec& launch, const Assessment& assessment) {
    AddShape("|grid=[", launch.grid);
    AddShape("]|block=[", assessment.block);
    AddCount("]|grid_blocks=", assessment.grid_blocks, launch.grid);
    AddCount("|threads_per_block=", assessment.threads_per_block, assessment.block);
    Add("|dynamic_shared_bytes=", launch.dynamic_shared_bytes);
  }

  std::string_view text() const { return {buffer_.data(), size_}; }

 private:
  // Inlined, the copy of a literal is a few moves and not a call.
  [[gnu::always_inline]] void Add(std::string_view text) {
    size_ += text.copy(&buffer_[size_], text.size());
  }

  [[gnu::always_inline]] void Add(std::string_view before, uint64_t number) {
    Add(before);
    size_ =
        std::to_chars(&buffer_[size_], std::to_address(buffer_.end()), number).ptr - buffer_.data();
  }

  void AddShape(std::string_view before, const Dim3& shape) {
    Add(before, shape.x);
    Add(", ", shape.y);
    Add(", ", shape.z);
  }

  // Three 32-bit axes can pass 64 bits, and the line gives the exact count.
  void AddCount(std::string_view before, uint64_t count, const Dim3& shape) {
    if (count != kSaturated) return Add(before, count);
    Add(StrCat(before, std::max<absl::uint128>(count, absl::uint128{shape.x} * shape.y * shape.z)));
  }

  // The longest has 78 bytes of words, 6 numbers of 10 digits, 2 of 29 and 1 of 20.
  std::array<char, 256> buffer_;
  size_t size_ = 0;
};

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
  line += ShapeFields(launch, assessment).text();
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
