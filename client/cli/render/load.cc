#include "client/cli/render/load.h"

#include "absl/strings/str_cat.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;

std::string LoadText(const v1::Part& part, const v1::LoadResult& load) {
  constexpr int kReasonsShown = 6;
  const v1::Verdict& verdict = load.verdict();
  Table rows = Findings(verdict);
  size_t others = 0;
  for (int i = 0; i < load.reasons_size(); ++i) {
    if (i < kReasonsShown) {
      rows.push_back({StrCat(load.reasons(i).fatbins()), load.reasons(i).reason()});
    } else {
      others += load.reasons(i).fatbins();
    }
  }
  if (others != 0) rows.push_back({StrCat(others), "for other reasons, which --json lists"});
  return StrCat(DecisionWord(verdict.decision()), "  ", DeviceText(verdict.basis()), ": ",
                load.fatbins_that_load(), " of ", part.fatbin_count(), " fatbins load\n",
                Aligned(rows, "  "));
}

}  // namespace

std::string LoadsText(const v1::Workload& workload, const v1::Report& report) {
  std::string text;
  for (const v1::LoadResult& load : report.loads()) {
    const v1::Part& part = workload.parts(load.part());
    if (load.device() == 0) {
      absl::StrAppend(&text, part.path(), " holds ", Counted(part.image_count(), "image"), " in ",
                      Counted(part.fatbin_count(), "fatbin"), ".\n");
    }
    absl::StrAppend(&text, "\n", LoadText(part, load));
  }
  return text;
}

}  // namespace launchgate::cli
