#include "client/cli/render/gap_lines.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/check/roles.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;

constexpr int kGapsShown = 5;
constexpr size_t kKernelsShown = 3;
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
  for (size_t i = 0; i < shown.size(); ++i) {
    rows->push_back({i != 0 ? "" : count == 1 ? "  kernel" : "  kernels", shown[i]});
  }
  if (count > shown.size()) rows->push_back({"", StrCat("and ", count - shown.size(), " more")});
}

std::string_view Label(v1::GapKind kind) {
  if (UsualDecisionOf(kind) == v1::DECISION_ADMIT) return "warning";
  return kind == v1::GAP_KIND_NOT_KNOWN || kind == v1::GAP_KIND_MAY_DIFFER ? "unknown" : "problem";
}

// The gap's fix, with the flag or the command that adds a missing fact.
std::string FixText(const v1::Gap& gap) {
  switch (gap.missing_fact()) {
    case v1::MISSING_FACT_COMPILED_PTX:
      return "give --compile";
    case v1::MISSING_FACT_PROCESSOR:
      return "give --processor";
    case v1::MISSING_FACT_RECORDING:
      return gap.violation().fix() + " with `launchgate run --save`";
    default:
      return gap.violation().fix();
  }
}

}  // namespace

Table GapRows(const v1::PartCheck& part, bool verbose) {
  Table rows;
  const int shown = verbose ? part.gaps_size() : std::min(part.gaps_size(), kGapsShown);
  for (int i = 0; i < shown; ++i) {
    const v1::Gap& gap = part.gaps(i);
    rows.push_back({std::string(Label(gap.kind())), Printable(gap.violation().message())});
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
  if (part.jit_bytes() != 0) {
    rows.push_back(
        {"JIT",
         StrCat(part.jit_kernels() != 0 ? Counted(part.jit_kernels(), "kernel") + " in " : "",
                HumanBytes(part.jit_bytes()), " of PTX, which the driver compiles at first use")});
  }
  return rows;
}

Table RegressionRows(const v1::Regression& regression, bool verbose) {
  const std::string on = absl::StrJoin(regression.on(), ", ");
  Table rows = {
      {"worse", Printable(StrCat(on.empty() ? "" : "on " + on + ", ", regression.message()))}};
  AddKernelRows(regression.kernel_titles(), regression.kernel_count(), verbose, &rows);
  return rows;
}

std::string DriverText(const v1::DriverNeed& need) {
  if (need.cuda_version().empty()) return "not known";
  const std::string cuda = "CUDA " + need.cuda_version();
  const std::string file = std::filesystem::path(need.path()).filename();
  return Printable(
      StrCat(need.branch() != 0 ? StrCat(need.branch(), " (", cuda, ")") : "one for " + cuda,
             file.empty() ? ", " : StrCat(", set by ", file, ": "), need.reason()));
}

}  // namespace launchgate::cli
