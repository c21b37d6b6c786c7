#include "lib/check/brief.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/check/packages.h"
#include "lib/check/roles.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr int kMostLines = 8;
constexpr size_t kMostKernels = 3;

std::string ListGapKernels(const v1::Workload& workload, const v1::Gap& gap, KernelTitler title) {
  std::vector<std::string> titles;
  for (const uint32_t kernel : gap.kernels() | std::views::take(kMostKernels)) {
    titles.push_back(title(workload.kernel_names(kernel)));
  }
  return FirstOf(titles, gap.kernels_size());
}

// The parts that decide are those that count and have this decision. A verdict can be worse than
// each of its parts, and better than one.
v1::Decision DecidingDecision(const v1::DeviceCheck& check) {
  v1::Decision worst = v1::DECISION_ADMIT;
  for (const v1::PartCheck& part : check.parts()) {
    if (part.counts()) worst = Worse(worst, part.decision());
  }
  return std::min(worst, check.verdict().decision(),
                  [](v1::Decision a, v1::Decision b) { return Severity(a) < Severity(b); });
}

bool Decides(const v1::PartCheck& part, v1::Decision deciding) {
  return part.counts() && Severity(part.decision()) >= Severity(deciding);
}

}  // namespace

std::string_view FirstDecidingKernel(const v1::Workload& workload, const v1::DeviceCheck& check) {
  const v1::Decision deciding = DecidingDecision(check);
  for (const v1::PartCheck& part : check.parts()) {
    if (!Decides(part, deciding)) continue;
    for (const v1::Gap& gap : part.gaps()) {
      if (!gap.kernels().empty()) return workload.kernel_names(gap.kernels(0));
    }
  }
  return "";
}

void WriteBrief(const v1::Workload& workload, KernelTitler title, v1::DeviceCheck* check) {
  v1::Verdict& verdict = *check->mutable_verdict();
  // A drained or unhealthy device has its own reason.
  if (check->parts().empty() && check->start_ups().empty()) return;
  verdict.clear_violations();
  verdict.clear_warnings();
  const auto line = [&](const v1::PartCheck& part, const v1::Gap& gap) {
    const v1::Part& facts = workload.parts(part.part());
    const std::string package = PackageTitle(PackageOf(facts));
    const std::string kernels = ListGapKernels(workload, gap, title);
    return StrCat(package, package.empty() ? "" : ", ", Printable(facts.path(), 300), ": ",
                  gap.violation().message(), kernels.empty() ? "" : " (" + kernels + ")");
  };
  const v1::Decision deciding = DecidingDecision(*check);
  std::vector<std::string> reasons;
  // Returns false for a gap that is only a warning. `text` is called only if there is room.
  const auto add_cause = [&](const v1::Gap& gap, bool may_decide, const auto& text) {
    if (!may_decide || gap.decision() == v1::DECISION_ADMIT) return false;
    if (verdict.decision() == v1::DECISION_UNKNOWN) {
      if (reasons.size() < kMostLines) reasons.push_back(text());
      return true;
    }
    if (verdict.decision() != v1::DECISION_REJECT || gap.kind() == v1::GAP_KIND_NOT_KNOWN)
      return false;
    if (verdict.violations_size() == kMostLines) return true;
    (*verdict.add_violations() = gap.violation()).set_message(text());
    if (verdict.driver_error().empty()) verdict.set_driver_error(gap.driver_error());
    return true;
  };
  for (const v1::StartUpCheck& start_up : check->start_ups()) {
    const std::string& path = workload.container_images(start_up.container_image()).path();
    for (const v1::Gap& gap : start_up.gaps()) {
      const auto text = [&] {
        return StrCat(Printable(path, 300), ": ", gap.violation().message());
      };
      const bool decides = Severity(start_up.decision()) >= Severity(verdict.decision());
      if (!add_cause(gap, decides, text) && verdict.warnings_size() < kMostLines) {
        verdict.add_warnings()->set_message(text());
      }
    }
  }
  std::vector<std::pair<const v1::PartCheck*, const v1::Gap*>> warnings;
  for (const v1::PartCheck& part : check->parts()) {
    for (const v1::Gap& gap : part.gaps()) {
      if (!add_cause(gap, Decides(part, deciding), [&] { return line(part, gap); })) {
        warnings.emplace_back(&part, &gap);
      }
    }
  }
  std::ranges::stable_partition(
      warnings, [](const auto& warning) { return !warning.second->violation().fix().empty(); });
  for (const auto& [part, gap] : warnings | std::views::take(kMostLines)) {
    verdict.add_warnings()->set_message(line(*part, *gap));
  }
  for (const std::string& note : check->notes()) verdict.add_warnings()->set_message(note);
  if (verdict.decision() == v1::DECISION_UNKNOWN) {
    verdict.set_reason(reasons.empty() ? absl::StrJoin(check->notes(), "; ")
                                       : absl::StrJoin(reasons, "; "));
  }
}

}  // namespace launchgate
