#include "lib/module/ptxas/ptxas.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "lib/api/errors.h"
#include "lib/base/architectures.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/cannot_judge.h"
#include "lib/module/cubin.h"
#include "lib/module/ptxas/ptxas_run.h"

namespace launchgate {
namespace {

// Spills are all that the cubin does not say. -v gives them too, but its time grows with the square
// of the number of kernels, so it is kept for where the options silence warnings or make them
// errors.
std::string SpillsOption(const std::vector<std::string>& options) {
  const bool about_warnings = std::ranges::any_of(options, [](const std::string& option) {
    return option == "-w" || option == "-Werror" || absl::StrContains(option, "warning");
  });
  return about_warnings ? "-v" : "--warn-on-spills";
}

// Whether a failure shows only that the compiler is of the wrong release.
bool OtherReleaseMayCompile(const CompilerLog& log) {
  const CompilerLog::Diagnosis cause = log.Diagnose();
  return cause.bad_arguments || cause.newer_ptx;
}

}  // namespace

void Ptxas::Configure(const worker::v1::Compile& task, std::string target) {
  if (task.compiler_version() != task_.compiler_version()) program_version_.clear();
  task_ = task;
  target_ = std::move(target);
}

Ptxas::Result Ptxas::CompileWith(const std::string& program, const std::string& target,
                                 const PtxSource& source, CompilerLog* log) {
  const PtxasRun run{program, task_.max_memory_bytes(), task_.max_output_bytes()};
  if (!program.empty() && access(program.c_str(), X_OK) != 0) {
    return CannotJudge(absl::StrCat("cannot run ", Printable(program)));
  }
  if (program.empty() || program_version_.empty()) {
    ABSL_ASSIGN_OR_RETURN(version_, run.Version());
    if (!program.empty()) program_version_ = version_;
  } else {
    version_ = program_version_;
  }
  std::vector<std::string> options = source.options;
  options.insert(options.end(), {SpillsOption(source.options), "-arch=" + target});
  log->Clear();
  ABSL_ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                        run.Compile(source.text, options, log));
  if (!bytes.has_value()) return std::nullopt;
  absl::StatusOr<CodeImage> cubin = ReadCubin(*bytes);
  if (!cubin.ok()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the compiler's output is incomplete: ", cubin.status().message()));
  }
  return std::move(cubin->facts);
}

// ptxas checks instructions against the PTX's own .target, so any target from that on tells whether
// the text is good, and which kernels it has.
Ptxas::Result Ptxas::CompileForStandIn(const std::string& program, const PtxSource& source,
                                       CompilerLog* log) {
  ImageKind stand_in = source.directives.target;
  stand_in.sm = std::max(CurrentName(stand_in.sm), kOldestTarget);
  ABSL_ASSIGN_OR_RETURN(std::optional<v1::ModuleFacts> facts,
                        CompileWith(program, TargetName(stand_in), source, log));
  if (facts.has_value()) {
    facts->set_stand_in_target(TargetName(stand_in));
    return facts;
  }
  const CompilerLog::Diagnosis cause = log->Diagnose();
  // A newer GPU may have room for more data than the stand-in has.
  if (cause.bad_arguments ||
      (cause.excess.has_value() && task_.compute_capability() > stand_in.sm)) {
    return CannotJudge(
        absl::StrCat("ptxas ", version_, " cannot be asked about ", target_, ": ", log->Errors()));
  }
  return std::nullopt;
}

Ptxas::Result Ptxas::Compile(const PtxSource& source, CompilerLog* log) {
  const std::string first = task_.prefer_built_in_ptxas() ? "" : task_.ptxas();
  Result result = CompileWith(first, target_, source, log);
  if (!result.ok() || result->has_value() || !OtherReleaseMayCompile(*log)) return result;
  if (first != task_.ptxas()) {
    const std::string first_version = version_;
    CompilerLog second_log = *log;
    Result second = CompileWith(task_.ptxas(), target_, source, &second_log);
    if (IsOverloaded(second.status())) return second;
    if (second.ok() && (second->has_value() || !OtherReleaseMayCompile(second_log))) {
      *log = std::move(second_log);
      return second;
    }
    version_ = first_version;
  }
  const bool never_loads =
      !WhyExcluded(source.directives.target, task_.compute_capability()).empty();
  return log->Diagnose().bad_arguments && !never_loads ? CompileForStandIn(first, source, log)
                                                       : result;
}

}  // namespace launchgate
