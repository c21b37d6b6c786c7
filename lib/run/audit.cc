#include "lib/run/audit.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/admission/compile_task.h"
#include "lib/base/arithmetic.h"
#include "lib/base/status.h"
#include "lib/module/ptx.h"
#include "lib/policy/verdict.h"
#include "lib/run/diagnosis.h"
#include "lib/worker/host.h"

namespace launchgate {
namespace {

using Basis = TracedKernel::Basis;
using trace::Event;

// Kept short, since the monitor explains no other failure while it waits for a compile.
constexpr Seconds kLongestCompile{10};

bool IsOneOf(CUresult result, std::initializer_list<CUresult> results) {
  return std::ranges::count(results, result) != 0;
}

// A lazy load fails at the first call that needs the code, whichever that is.
bool IsLoadError(CUresult result) {
  return IsOneOf(result, {CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                          CUDA_ERROR_INVALID_PTX, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                          CUDA_ERROR_INVALID_SOURCE, CUDA_ERROR_NOT_FOUND});
}

bool IsShapeError(CUresult result) {
  return IsOneOf(result,
                 {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                  CUDA_ERROR_INVALID_CLUSTER_SIZE, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE});
}

std::string_view WhyNotOurs(CUresult result) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return "too little of the GPU's memory was free";
  if (result == CUDA_ERROR_FILE_NOT_FOUND) return "the module's file cannot be opened";
  return "this error is not about the code or the launch's shape";
}

// Returns why a call that the rules admit may still have failed; empty if the rules are at fault.
std::string_view WhyUnforeseen(const Call& call) {
  const trace::Record& record = call.record;
  if (IsLoadError(record.result)) {
    return record.result == CUDA_ERROR_NO_BINARY_FOR_GPU
               ? ""
               : "the module loads by itself: the job's JIT options or its driver's compiler "
                 "differ";
  }
  if (!IsShapeError(record.result)) return WhyNotOurs(record.result);
  if (record.shape.has_other_risks) {
    return "the shape is within every limit: check the arguments and the other attributes";
  }
  if (call.kernel->basis == Basis::kDriver) {
    return "the shape is within the limits that the driver reports, and the kernel's code, which "
           "may require a block or a cluster, was not seen";
  }
  if (call.kernel->basis == Basis::kPtx && record.shape.cooperative) {
    return "how many blocks fit at once rests on the kernel's barriers, which the JIT does not "
           "give";
  }
  return "";
}

v1::Verdict Unknown(const TracedKernel& kernel, std::string_view reason) {
  v1::Verdict verdict;
  WriteUnknownVerdict(kernel.gpu != nullptr ? kernel.gpu->device : v1::Device::default_instance(),
                      "", kernel.facts.name(), nullptr, reason, &verdict);
  return verdict;
}

// Judges a failed attribute call as a launch, keeping only the shared memory violations.
v1::Verdict OnFailedAttribute(const TracedKernel& kernel, const v1::Launch& launch) {
  if (!launch.has_shared_limit_bytes() && !launch.has_shared_carveout_percent()) {
    return Unknown(kernel, "the driver does not take this attribute, or this value of it");
  }
  const v1::Verdict whole = VerdictOn(kernel, launch);
  v1::Verdict verdict;
  for (const v1::Violation& violation : whole.violations()) {
    if (violation.code() == v1::CODE_SHARED_MEMORY_LIMIT ||
        violation.code() == v1::CODE_SHARED_MEMORY_CARVEOUT) {
      *verdict.add_violations() = violation;
    }
  }
  verdict.set_decision(verdict.violations().empty() ? v1::DECISION_ADMIT : v1::DECISION_REJECT);
  *verdict.mutable_basis() = whole.basis();
  return verdict;
}

v1::Verdict OnCall(const Call& call, const v1::Launch& launch) {
  const TracedKernel& kernel = *call.kernel;
  const Event event = call.record.event;
  const CUresult result = call.record.result;
  if (call.diagnosis != nullptr) return Unknown(kernel, call.diagnosis->message());
  if (event == Event::kInstantiate && IsShapeError(result)) {
    return Unknown(kernel, "the driver does not say which of the graph's nodes it refuses");
  }
  if (kernel.basis == Basis::kNothing || launch.grid().empty()) {
    return Unknown(kernel, result == CUDA_SUCCESS || IsShapeError(result)
                               ? "the driver gives no figures for the kernel"
                               : WhyNotOurs(result));
  }
  if (event == Event::kSetAttribute) return OnFailedAttribute(kernel, launch);
  v1::Verdict verdict = VerdictOn(kernel, launch);
  // Most users with too large a grid did not write the launch, so add a fix that they can apply.
  for (v1::Violation& violation : *verdict.mutable_violations()) {
    if (violation.code() != v1::CODE_GRID_DIM || violation.requested() == 0) continue;
    absl::StrAppend(violation.mutable_fix(), "; in a framework, pass the input in ",
                    DivideUp(violation.requested(), std::max<int64_t>(violation.limit(), 1)),
                    " or more pieces (that axis is often the batch)");
  }
  return verdict;
}

}  // namespace

v1::Launch LaunchOfCall(const Call& call) {
  const trace::Record& record = call.record;
  if (IsLoadError(record.result)) return {};
  if (record.event == Event::kFault && record.ran_alone && record.handle != 0) {
    return call.kernel->LaunchOf(record.shape, {});
  }
  if (trace::HasShape(record.event)) {
    v1::Launch launch = call.kernel->LaunchOf(record.shape, record.kernel);
    // The driver runs a graph node, unlike a launch, without the cluster that its kernel requires.
    const v1::KernelFacts& facts = call.kernel->facts;
    if (record.event != Event::kLaunch && facts.explicit_cluster() &&
        facts.required_cluster().empty() && launch.cluster().empty()) {
      launch.add_cluster(1);
    }
    const TracedGpu* gpu = call.kernel->gpu;
    if (record.sm_count != 0 && gpu != nullptr &&
        std::cmp_less(record.sm_count, gpu->device.caps().sm_count())) {
      launch.set_sm_count(record.sm_count);
    }
    return launch;
  }
  if (record.event != Event::kSetAttribute) return {};
  // An attribute call is judged as the smallest launch that sets the attribute.
  v1::Launch launch;
  launch.add_grid(1);
  launch.add_block(1);
  if (record.attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && record.value >= 0) {
    launch.set_dynamic_shared_bytes(record.value);
    launch.set_shared_limit_bytes(record.value);
  } else if (record.attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    launch.set_shared_carveout_percent(record.value);
  }
  return launch;
}

v1::Verdict VerdictOn(const TracedKernel& kernel, const v1::Launch& launch) {
  const absl::StatusOr<LaunchSpec> spec = ParseLaunch(launch);
  if (!spec.ok()) return Unknown(kernel, spec.status().message());
  v1::Verdict verdict;
  WriteVerdict({kernel.gpu->device, kernel.module, &kernel.facts, ""}, launch, *spec, {}, &verdict);
  return verdict;
}

v1::Diagnosis DiagnoseLink(std::string_view log) {
  const std::string lines =
      absl::StrJoin(absl::StrSplit(UpToNul(log), '\n', absl::SkipWhitespace()), "; ");
  if (!lines.empty()) return MakeDiagnosis(v1::PROBLEM_LINK, "the linker says: " + lines, "");
  return MakeDiagnosis(
      v1::PROBLEM_LINK, "the linker refused its input, and left no log",
      "check that each input is of the type given, and that every symbol is "
      "defined once; cuLinkCreate's CU_JIT_ERROR_LOG_BUFFER gets the linker's words");
}

v1::Evidence EvidenceOf(const TracedKernel& kernel) {
  v1::Evidence evidence;
  evidence.set_launchgate_version(LAUNCHGATE_VERSION);
  *evidence.mutable_device() = kernel.gpu->device.caps();
  evidence.mutable_device()->clear_derived();
  *evidence.mutable_module() = kernel.module;
  *evidence.mutable_kernel() = kernel.facts;
  *evidence.mutable_kernel_by_driver() = kernel.by_driver;
  return evidence;
}

absl::StatusOr<v1::ModuleFacts> Auditor::Analyse(const Code& code, int compute_capability) {
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, code.Bytes());
  if (worker_ == nullptr || !worker_->alive()) {
    ABSL_ASSIGN_OR_RETURN(worker_, WorkerProcess::Start(FindWorkerProgram(), "compiler", ""));
  }
  const Options options{.prefer_built_in_ptxas = true};
  worker::v1::Request request;
  *request.mutable_compile() = CompileTask(options, compute_capability);
  ABSL_ASSIGN_OR_RETURN(worker::v1::Reply reply,
                        worker_->Call(request, bytes,
                                      {kLongestCompile, "`launchgate admit` waits longer",
                                       options.worker_memory_bytes}));
  ABSL_RETURN_IF_ERROR(ErrorOf(reply));
  return std::move(*reply.mutable_module());
}

v1::Verdict Auditor::OnFailedLoad(const Call& call) {
  TracedKernel& kernel = *call.kernel;
  if (kernel.code == nullptr || kernel.gpu == nullptr) {
    return Unknown(kernel, "the module's code or its GPU was not seen");
  }
  if (const std::pair asked(kernel.code, kernel.gpu); last_analysed_ != asked) {
    last_analysed_ = asked;
    last_analysis_ = Analyse(*kernel.code, kernel.gpu->compute_capability());
  }
  if (!last_analysis_.ok()) return Unknown(kernel, last_analysis_.status().message());
  const v1::ModuleFacts& module = *last_analysis_;
  if (kernel.basis == Basis::kNothing) {
    kernel.module = module;
    kernel.module.clear_kernels();
    kernel.module.clear_kernels_in_other_images();
  }
  // The driver looks a kernel up by its exact entry name, never by a demangled one.
  const std::string& name = kernel.facts.name();
  const bool missing =
      !name.empty() && std::ranges::count(module.kernels(), name, &v1::KernelFacts::name) == 0;
  const ResolvedKernel resolved(kernel.gpu->device, module, nullptr, name);
  v1::Verdict verdict;
  WriteLoadVerdict(resolved, {}, {}, &verdict);
  if (verdict.decision() != v1::DECISION_ADMIT || !missing) return verdict;
  verdict.Clear();
  WriteVerdict(resolved, {}, {}, {}, &verdict);
  verdict.clear_envelope();
  verdict.clear_summary();
  return verdict;
}

Audit Auditor::Judge(const Call& call, const v1::Launch& launch) {
  const CUresult result = call.record.result;
  Audit audit{IsLoadError(result) ? OnFailedLoad(call) : OnCall(call, launch)};
  v1::Verdict& verdict = audit.verdict;
  // The rules are for whole modules, so they explain a link's error only if they give the same one.
  if (call.record.event == Event::kLink && call.diagnosis != nullptr &&
      verdict.driver_error() != UpToNul({call.record.error.data(), call.record.error.size()})) {
    verdict = Unknown(*call.kernel, call.diagnosis->message());
  }
  verdict.mutable_basis()->set_device_uuid(call.device_uuid);
  if (verdict.decision() == v1::DECISION_UNKNOWN) return audit;
  const bool admitted = verdict.decision() == v1::DECISION_ADMIT;
  if (admitted == (result == CUDA_SUCCESS)) {
    audit.agreement = Agreement::kAgrees;
  } else if (const std::string_view why = admitted ? WhyUnforeseen(call) : ""; !why.empty()) {
    verdict.set_decision(v1::DECISION_UNKNOWN);
    verdict.set_reason(why);
  } else {
    audit.agreement = Agreement::kDisagrees;
  }
  return audit;
}

}  // namespace launchgate
