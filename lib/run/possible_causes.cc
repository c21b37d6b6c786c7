#include "lib/run/possible_causes.h"

#include <algorithm>

#include "launchgate/scan.h"
#include "lib/base/text.h"
#include "lib/check/gap_words.h"
#include "lib/check/host_code.h"
#include "lib/policy/plan.h"
#include "lib/run/libcuda_search.h"
#include "lib/run/start_problems.h"

namespace launchgate {
namespace {

std::optional<v1::Diagnosis> DiagnoseCompiler(const v1::Workload& workload, const v1::Part& part,
                                              const TracedGpu& gpu) {
  const std::optional<RunTimeCompiler> compiler = CompilerOf(part);
  if (!compiler.has_value()) return std::nullopt;
  const v1::Launch any_launch;
  DeviceRules rules(gpu.device, workload, any_launch, *ParseOpenLaunch(any_launch), {});
  std::optional<v1::Gap> gap = FindCompilerGap(*compiler, rules);
  if (!gap.has_value()) return std::nullopt;
  WordGap(part, compiler->cuda, rules.driver(), gpu.compute_capability(), &*gap);
  v1::Diagnosis diagnosis =
      MakeDiagnosis(v1::PROBLEM_COMPILER, gap->violation().message(), gap->violation().fix());
  diagnosis.set_path(Printable(part.path()));
  return diagnosis;
}

// Holds the compilers that the job loaded or ran to the rules that `check` has for them.
void AddCompilers(const Ledger& ledger, v1::RunReport* report) {
  if (ledger.gpus().empty()) return;
  // NVRTC is two files, which have one gap.
  std::set<std::string> said;
  for (const std::string& path : ledger.compilers()) {
    const absl::StatusOr<v1::Workload> workload = ScanWorkload({path});
    if (!workload.ok() || workload->parts().empty()) continue;
    for (const TracedGpu& gpu : ledger.gpus()) {
      auto diagnosis = DiagnoseCompiler(*workload, workload->parts(0), gpu);
      if (diagnosis.has_value() && said.insert(diagnosis->message()).second) {
        *report->add_possible_causes() = *std::move(diagnosis);
      }
    }
  }
}

// Code that a compiler made for the wrong GPU or driver fails to load or to link.
bool EndedOnRefusedCode(const v1::RunReport& report) {
  return std::ranges::any_of(report.failures(), [](const v1::TracedCall& call) {
    return call.fatal() && (call.kind() == v1::CALL_KIND_LOAD || call.kind() == v1::CALL_KIND_LINK);
  });
}

}  // namespace

void AddPossibleCauses(Ledger& ledger, const ProcessSetup& setup, v1::RunReport* report) {
  const bool is_unexplained = report->ending() == v1::ENDING_UNEXPLAINED;
  if (is_unexplained || EndedOnRefusedCode(*report)) AddCompilers(ledger, report);
  if (!is_unexplained) return;
  std::optional<v1::Diagnosis> diagnosis;
  if (report->processes() == 0 && report->failed_calls() == 0 && report->gaps().empty()) {
    // Without a driver, a program or an extension that links libcuda fails before any call.
    const std::string library_path(absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")));
    diagnosis = DiagnoseMissingDriver(
        {.asked_names = {kLibcudaSoname}, .library_path = library_path}, ledger.node());
    if (diagnosis.has_value())
      diagnosis->set_message("if the job needs a GPU: " + diagnosis->message());
  } else if (!report->signal().empty()) {
    diagnosis = DiagnoseForeignJit(setup);
  }
  if (diagnosis.has_value()) *report->add_possible_causes() = *std::move(diagnosis);
}

}  // namespace launchgate
