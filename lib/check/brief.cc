#include "lib/check/brief.h"

#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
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

bool Decides(const v1::PartCheck& part, const v1::Verdict& verdict) {
  return part.counts() && Severity(part.decision()) >= Severity(verdict.decision());
}

}  // namespace

std::string_view FirstDecidingKernel(const v1::Workload& workload, const v1::DeviceCheck& check) {
  for (const v1::PartCheck& part : check.parts()) {
    if (!Decides(part, check.verdict())) continue;
    for (const v1::Gap& gap : part.gaps()) {
      if (!gap.kernels().empty()) return workload.kernel_names(gap.kernels(0));
    }
  }
  return "";
}

void WriteBrief(const v1::Workload& workload, KernelTitler title, v1::DeviceCheck* check) {
  v1::Verdict& verdict = *check->mutable_verdict();
  // A drained or unhealthy device has its own reason.
  if (check->parts().empty()) return;
  verdict.clear_violations();
  verdict.clear_warnings();
  std::vector<std::string> reasons;
  for (const v1::PartCheck& part : check->parts()) {
    for (const v1::Gap& gap : part.gaps()) {
      const auto line = [&] {
        const std::string kernels = ListGapKernels(workload, gap, title);
        return StrCat(Printable(workload.parts(part.part()).path(), 300), ": ",
                      gap.violation().message(), kernels.empty() ? "" : " (" + kernels + ")");
      };
      const bool decides = Decides(part, verdict);
      const bool harmless = UsualDecisionOf(gap.kind()) == v1::DECISION_ADMIT;
      if (decides && verdict.decision() == v1::DECISION_REJECT &&
          gap.kind() != v1::GAP_KIND_NOT_KNOWN) {
        if (verdict.violations_size() == kMostLines) continue;
        (*verdict.add_violations() = gap.violation()).set_message(line());
        if (verdict.driver_error().empty()) verdict.set_driver_error(gap.driver_error());
      } else if (decides && verdict.decision() == v1::DECISION_UNKNOWN && !harmless) {
        if (reasons.size() < kMostLines) reasons.push_back(line());
      } else if (verdict.warnings_size() < kMostLines) {
        verdict.add_warnings()->set_message(line());
      }
    }
  }
  for (const std::string& note : check->notes()) verdict.add_warnings()->set_message(note);
  if (verdict.decision() == v1::DECISION_UNKNOWN) {
    verdict.set_reason(reasons.empty() ? absl::StrJoin(check->notes(), "; ")
                                       : absl::StrJoin(reasons, "; "));
  }
}

}  // namespace launchgate
