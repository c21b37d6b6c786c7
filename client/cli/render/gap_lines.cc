#include "client/cli/render/gap_lines.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/render/escape.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;

constexpr int kGapsShown = 5;
constexpr size_t kKernelsShown = 2;
constexpr size_t kLongestTitle = 88;

// Lists a few kernels, one for each template: its instances mostly differ past the line's end.
void AddKernelRows(const google::protobuf::RepeatedPtrField<std::string>& titles, size_t count,
                   bool verbose, Table* rows) {
  std::vector<std::string> shown;
  std::vector<std::string_view> templates;
  for (const std::string_view title : titles) {
    const std::string_view name = title.substr(0, title.find('<'));
    if (!verbose && count > kKernelsShown &&
        (shown.size() == kKernelsShown || std::ranges::count(templates, name) != 0)) {
      continue;
    }
    templates.push_back(name);
    shown.push_back(Printable(title, verbose ? std::string_view::npos : kLongestTitle));
  }
  if (shown.empty()) return;
  if (count > shown.size()) absl::StrAppend(&shown.back(), " and ", count - shown.size(), " more");
  for (size_t i = 0; i < shown.size(); ++i) {
    rows->push_back({i != 0 ? "" : count == 1 ? "  kernel" : "  kernels", shown[i]});
  }
}

std::string Label(v1::GapKind kind, v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT) return "warning";
  return kind == v1::GAP_KIND_NOT_KNOWN || kind == v1::GAP_KIND_MAY_DIFFER ? "unknown" : "problem";
}

// A fix, with the flag or the command that adds a missing fact.
std::string FixText(const std::string& fix, v1::MissingFact missing) {
  switch (missing) {
    case v1::MISSING_FACT_COMPILED_PTX:
      return "give --compile";
    case v1::MISSING_FACT_PROCESSOR:
      return "give --processor";
    case v1::MISSING_FACT_RECORDING:
      return fix + " with `launchgate run --save`";
    case v1::MISSING_FACT_RUNTIME:
      return StrCat(fix, fix.empty() ? "" : "; or ",
                    "name the nodes' container runtime with --runtime");
    case v1::MISSING_FACT_DRIVER:
      return StrCat(fix, fix.empty() ? "" : "; or ",
                    "give the nodes' whole driver version with --driver-cuda-version");
    default:
      return fix;
  }
}

std::string FixText(const v1::Gap& gap) {
  return FixText(gap.violation().fix(), gap.missing_fact());
}

}  // namespace

Table GapRows(const v1::PartCheck& part, bool verbose) {
  Table rows;
  const int shown = verbose ? part.gaps_size() : std::min(part.gaps_size(), kGapsShown);
  for (int i = 0; i < shown; ++i) {
    const v1::Gap& gap = part.gaps(i);
    rows.push_back({Label(gap.kind(), gap.decision()), Printable(gap.violation().message())});
    AddKernelRows(gap.kernel_titles(), gap.kernel_count(), verbose, &rows);
    // A fix that consecutive gaps share is shown once.
    const std::string fix = FixText(gap);
    if (!fix.empty() && (i + 1 == shown || FixText(part.gaps(i + 1)) != fix)) {
      rows.push_back({"  fix", Printable(fix)});
    }
  }
  if (shown < part.gaps_size()) {
    rows.push_back({"", StrCat("and ", Counted(part.gaps_size() - shown, "more gap"),
                               ", which `check --verbose` lists")});
  }
  if (part.jit_bytes() != 0) rows.push_back({"JIT", JitText(part.jit_kernels(), part.jit_bytes())});
  return rows;
}

Table FindingRows(const v1::Finding& finding, bool verbose) {
  Table rows = {{Label(finding.kind(), finding.decision()), Printable(finding.message())}};
  AddKernelRows(finding.kernel_titles(), finding.kernel_count(), verbose, &rows);
  const std::string fixes = FixText(finding.fix(), finding.missing_fact());
  for (const std::string_view fix : absl::StrSplit(fixes, '\n', absl::SkipEmpty())) {
    rows.push_back({"  fix", Printable(fix)});
  }
  return rows;
}

Table ChangeRows(std::string_view label, const v1::Regression& change, bool with_kernels,
                 bool verbose) {
  const std::string on = absl::StrJoin(change.on(), ", ");
  const bool counts_kernels = !with_kernels && change.kernel_count() != 0;
  Table rows = {
      {std::string(label),
       Printable(
           StrCat(on.empty() ? "" : "on " + on + ", ", change.message(),
                  counts_kernels ? " (" + Counted(change.kernel_count(), "kernel") + ")" : ""))}};
  if (with_kernels) AddKernelRows(change.kernel_titles(), change.kernel_count(), verbose, &rows);
  if (!change.accept().empty())
    rows.push_back({"  if meant", Printable("--accept " + ShellWord(change.accept()))});
  return rows;
}

std::string JitText(uint64_t kernels, uint64_t bytes) {
  return StrCat(kernels != 0 ? Counted(kernels, "kernel") + " in " : "", HumanBytes(bytes),
                " of PTX, which the driver compiles at first use");
}

std::string DriverText(const v1::DriverNeed& need) {
  if (need.cuda_version().empty()) {
    return need.reason().empty() ? "not known"
                                 : Printable("no branch is sure to work: " + need.reason());
  }
  const std::string cuda = "CUDA " + need.cuda_version();
  const std::string file = std::filesystem::path(need.path()).filename();
  return Printable(
      StrCat(need.branch() != 0 ? StrCat(need.branch(), " (", cuda, ")") : "one for " + cuda,
             file.empty() ? ", " : StrCat(", set by ", file, ": "), need.reason()));
}

}  // namespace launchgate::cli
