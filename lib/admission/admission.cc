#include "lib/admission/admission.h"

#include <unistd.h>

#include "absl/strings/str_join.h"
#include "lib/admission/batch.h"
#include "lib/admission/responder.h"
#include "lib/admission/workload_limits.h"
#include "lib/base/digest.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/brief.h"
#include "lib/check/check.h"
#include "lib/device/caps.h"
#include "lib/device/profiles.h"
#include "lib/policy/plan.h"
#include "lib/worker/host.h"

namespace launchgate {
namespace {

// A quarter of --cache-bytes holds modules' bytes, and the rest their facts.
uint64_t BytesShare(const Options& options) { return options.cache_bytes / 4; }

// Of all the settings that can turn a verdict into an unknown or an error, whatever the load.
std::string SettingsDigest(const Options& o) {
  const auto settings =
      std::tuple(std::string_view(LAUNCHGATE_VERSION), o.max_module_bytes, o.max_image_bytes,
                 o.max_output_bytes, o.max_name_bytes, o.max_queue_bytes, o.worker_memory_bytes,
                 o.compile_timeout.count(), o.prefer_built_in_ptxas, o.ptxas);
  return Sha256(absl::StrJoin(settings, ",")).substr(0, 16);
}

// Fetches one module's facts for the devices that a name selects.
absl::StatusOr<DeviceIndices> FetchOne(RequestModules& modules, const v1::Module& module,
                                       std::string_view device, std::string_view kernel) {
  ABSL_RETURN_IF_ERROR(CheckKernelName(modules.options(), kernel));
  ABSL_ASSIGN_OR_RETURN(DeviceIndices devices, modules.snapshot().Select(device));
  ABSL_RETURN_IF_ERROR(modules.Add(module));
  for (const size_t index : devices) ABSL_RETURN_IF_ERROR(modules.Want(0, index));
  ABSL_RETURN_IF_ERROR(modules.Fetch());
  return devices;
}

// What a kernel adds to an inspection, as a message and encoded.
constexpr uint64_t kBytesPerKernel = 2048;

uint64_t CountKernels(const RequestModules& modules, const DeviceIndices& devices) {
  uint64_t count = 0;
  for (const size_t device : devices) {
    const FactsOrError& facts = modules.facts(0, device);
    if (facts.ok()) count += facts->kernels_size() + facts->kernels_in_other_images_size();
  }
  return count;
}

}  // namespace

Admission::Admission(Options options)
    : options_(std::move(options)),
      bytes_(BytesShare(options_)),
      facts_(options_.cache_bytes - BytesShare(options_)),
      pool_({options_.worker_program, options_.workers, options_.worker_idle,
             options_.compile_timeout, options_.worker_memory_bytes, options_.max_queue_jobs,
             options_.max_queue_bytes}),
      scheduler_(options_, stats_, facts_, pool_),
      registry_(options_, stats_, pool_),
      confirmer_(options_, stats_) {}

// The pool's threads call back into the scheduler, which is destroyed before it.
Admission::~Admission() { pool_.Stop(); }

CacheUsage Admission::cache_usage() const {
  CacheUsage usage = facts_.usage();
  usage.bytes += bytes_.usage().bytes;
  return usage;
}

absl::StatusOr<std::unique_ptr<Admission>> Admission::Start(Options options) {
  if (options.worker_program.empty()) options.worker_program = FindWorkerProgram();
  if (options.worker_program.empty()) {
    return absl::FailedPreconditionError(
        "launchgate-worker is neither beside this program nor on PATH");
  }
  if (options.ptxas.empty()) {
    options.ptxas = FindPtxas();
    options.prefer_built_in_ptxas = true;
  } else if (access(options.ptxas.c_str(), X_OK) != 0) {
    return absl::ErrnoToStatus(errno,
                               absl::StrCat("--ptxas: cannot run ", Printable(options.ptxas)));
  } else {
    options.ptxas = std::filesystem::absolute(options.ptxas);
  }
  if (options.workers == 0)
    options.workers = DefaultWorkerCount(UsableCpus(), options.worker_memory_bytes);
  std::unique_ptr<Admission> admission(new Admission(std::move(options)));
  ABSL_ASSIGN_OR_RETURN(admission->decision_log_, DecisionLog::Open(admission->options_));
  ABSL_RETURN_IF_ERROR(admission->registry_.Start());
  return admission;
}

absl::Status Admission::ListDevices(const v1::ListDevicesRequest&, const Caller&,
                                    v1::ListDevicesResponse* response) {
  const std::shared_ptr<const Snapshot> snapshot = registry_.snapshot();
  *response->mutable_devices() = snapshot->CopyDevices();
  response->set_format_version(kProfileFormatVersion);
  response->set_fingerprint(snapshot->NodeFingerprint());
  response->set_node_name(Printable(options_.node_name));
  response->set_settings_digest(SettingsDigest(options_));
  return absl::OkStatus();
}

absl::Status Admission::GetDevice(const v1::GetDeviceRequest& request, const Caller&,
                                  v1::GetDeviceResponse* response) {
  if (request.device() == kAllDevices)
    return absl::InvalidArgumentError("for all devices, call ListDevices");
  const std::shared_ptr<const Snapshot> snapshot = registry_.snapshot();
  ABSL_ASSIGN_OR_RETURN(const DeviceIndices devices, snapshot->Select(request.device()));
  *response->mutable_device() = snapshot->entries[devices.front()].device;
  return absl::OkStatus();
}

absl::Status Admission::Inspect(const v1::InspectRequest& request, const Caller& caller,
                                v1::InspectResponse* response) {
  v1::Launch job;
  job.set_driver_cuda_version(request.driver_cuda_version());
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseOpenLaunch(job));
  RequestModules modules = Begin(caller);
  ABSL_ASSIGN_OR_RETURN(const auto devices,
                        FetchOne(modules, request.module(), request.device(), request.kernel()));
  if (!request.omit_kernels() && request.kernel().empty()) {
    ABSL_RETURN_IF_ERROR(caller.ReserveAnswer(CountKernels(modules, devices) * kBytesPerKernel));
  }
  Responder responder(modules, confirmer_, {});
  for (const size_t device : devices) {
    ABSL_RETURN_IF_ERROR(responder.Inspect(device, request, spec, response->add_inspections()));
  }
  return absl::OkStatus();
}

absl::Status Admission::Admit(const v1::AdmitRequest& request, const Caller& caller,
                              v1::AdmitResponse* response) {
  const v1::Launch& launch = request.launch();
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseLaunch(launch));
  RequestModules modules = Begin(caller);
  ABSL_ASSIGN_OR_RETURN(const auto devices,
                        FetchOne(modules, request.module(), request.device(), launch.kernel()));
  VerdictRecorder recorder = Record("Admit", request, caller);
  Responder responder(modules, confirmer_, {.recorder = &recorder});
  for (const size_t device : devices) {
    ABSL_RETURN_IF_ERROR(responder.Admit(0, device, launch, spec, response->add_verdicts()));
  }
  recorder.Tally(response->verdicts());
  recorder.Publish();
  return absl::OkStatus();
}

absl::Status Admission::AdmitBatch(const v1::AdmitBatchRequest& request, const Caller& caller,
                                   v1::AdmitBatchResponse* response) {
  EncodedMessage encoded;
  ABSL_RETURN_IF_ERROR(AdmitBatchEncoded(request, caller, &encoded));
  return encoded.ParseInto(response)
             ? absl::OkStatus()
             : absl::InternalError("a verdict holds text that is not UTF-8");
}

absl::Status Admission::AdmitBatchEncoded(const v1::AdmitBatchRequest& request,
                                          const Caller& caller, EncodedMessage* response) {
  RequestModules modules = Begin(caller);
  VerdictRecorder recorder = Record("AdmitBatch", request, caller);
  ABSL_RETURN_IF_ERROR(AnswerBatch(request, modules, confirmer_, recorder, response));
  recorder.Publish();
  return absl::OkStatus();
}

absl::Status Admission::Plan(const v1::PlanRequest& request, const Caller& caller,
                             v1::PlanResponse* response) {
  const v1::Launch& launch = request.launch();
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseOpenLaunch(launch));
  RequestModules modules = Begin(caller);
  ABSL_ASSIGN_OR_RETURN(const auto devices,
                        FetchOne(modules, request.module(), request.device(), launch.kernel()));
  VerdictRecorder recorder = Record("Plan", request, caller);
  Responder responder(modules, confirmer_, {.recorder = &recorder});
  for (const size_t device : devices) {
    ABSL_RETURN_IF_ERROR(responder.Plan(0, device, launch, spec, response->add_plans()));
  }
  SetCommonBlockSize(response->mutable_plans());
  recorder.Publish();
  return absl::OkStatus();
}

absl::Status Admission::PrepareKernel(const v1::PrepareKernelRequest& request, const Caller& caller,
                                      v1::PrepareKernelResponse* response) {
  if (request.device() == kAllDevices) {
    return absl::InvalidArgumentError("prepare for one device at a time");
  }
  RequestModules modules = Begin(caller);
  ABSL_ASSIGN_OR_RETURN(const auto devices,
                        FetchOne(modules, request.module(), request.device(), request.kernel()));
  return Responder(modules, confirmer_, {}).Prepare(devices.front(), request.kernel(), response);
}

absl::Status Admission::CheckWorkload(const v1::CheckWorkloadRequest& request, const Caller& caller,
                                      v1::CheckWorkloadResponse* response) {
  ABSL_RETURN_IF_ERROR(CheckWorkloadSize(options_, request));
  // Even a small workload can have a long answer, and take a second.
  ABSL_RETURN_IF_ERROR(caller.ReserveAnswer(kLongestWorkloadAnswerBytes));
  const std::shared_ptr<const Snapshot> snapshot = registry_.snapshot();
  ABSL_ASSIGN_OR_RETURN(const DeviceIndices indices, snapshot->Select(request.device()));
  std::vector<v1::Device> devices;
  for (const size_t index : indices) devices.push_back(snapshot->entries[index].device);
  ABSL_ASSIGN_OR_RETURN(*response, CheckFacts(request.workload(), request.options(), devices, {},
                                              kMostGapsInResponse));
  VerdictRecorder recorder = Record("CheckWorkload", request, caller);
  google::protobuf::RepeatedPtrField<v1::Verdict> verdicts;
  for (int i = 0; i < response->devices_size(); ++i) {
    const v1::Verdict& verdict = *verdicts.Add() = response->devices(i).verdict();
    recorder.Note(verdict, [&] {
      const bool rejected = !verdict.violations().empty();
      return VerdictRecorder::Subject{
          .device = devices[i],
          .kernel = FirstDecidingKernel(request.workload(), response->devices(i)),
          .summary = rejected ? verdict.violations(0).message() : verdict.reason()};
    });
  }
  recorder.Tally(verdicts);
  recorder.Publish();
  return absl::OkStatus();
}

absl::Status Admission::ReportCalls(const v1::ReportCallsRequest& request, const Caller& caller,
                                    v1::ReportCallsResponse*) {
  // Writing to the log can block.
  if (!caller.may_wait) return WouldWaitError();
  for (const v1::TracedCall& call : request.calls()) {
    call_log_.Add(call, JobOwner::Of(call, caller, options_));
  }
  return absl::OkStatus();
}

absl::Status Admission::ReportPlacement(const v1::ReportPlacementRequest& request,
                                        const Caller& caller, v1::ReportPlacementResponse*) {
  if (request.decision() == v1::DECISION_UNSPECIFIED || !v1::Decision_IsValid(request.decision())) {
    return absl::InvalidArgumentError("a placement's decision must be admit, reject or unknown");
  }
  VerdictRecorder recorder = Record("Place", request, caller);
  recorder.NotePlacement(request);
  recorder.Publish();
  return absl::OkStatus();
}

absl::Status Admission::Drain(const v1::DrainRequest&, const Caller& caller,
                              v1::DrainResponse* response) {
  if (!caller.may_wait) return WouldWaitError();
  ABSL_RETURN_IF_ERROR(registry_.Drain());
  *response->mutable_devices() = registry_.snapshot()->CopyDevices();
  return absl::OkStatus();
}

absl::Status Admission::Resume(const v1::ResumeRequest&, const Caller& caller,
                               v1::ResumeResponse* response) {
  if (!caller.may_wait) return WouldWaitError();
  ABSL_RETURN_IF_ERROR(registry_.Resume());
  *response->mutable_devices() = registry_.snapshot()->CopyDevices();
  return absl::OkStatus();
}

}  // namespace launchgate
