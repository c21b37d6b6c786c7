#include "lib/worker/child/device_worker.h"

#include <sys/utsname.h>

#include "lib/base/status.h"
#include "lib/cuda/probe.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

constexpr std::string_view kNoContext =
    "no context is made on a GPU in exclusive-process or prohibited mode, since even a brief one "
    "could lock a tenant out";

}  // namespace

absl::Status DeviceWorker::Probe(const worker::v1::Probe& request, v1::Device* device) {
  module_idle_ = Seconds(request.module_idle_seconds());
  context_.reset();
  v1::CudaDeviceCaps& caps = *device->mutable_caps();
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver_, cuDeviceGet, &gpu_, 0));
  ABSL_ASSIGN_OR_RETURN(caps, QueryCaps(driver_, gpu_));
  ABSL_RETURN_IF_ERROR(CompleteCaps(v1::SOURCE_LIVE, &caps));
  uuid_ = caps.uuid();
  device->set_source(v1::SOURCE_LIVE);
  if (utsname host{}; uname(&host) == 0) device->set_processor(host.machine);
  device->set_state(v1::DEVICE_STATE_READY);

  if (caps.compute_mode() != v1::COMPUTE_MODE_DEFAULT) {
    device->set_state_reason(kNoContext);
    return Poll(device);
  }
  absl::StatusOr<std::unique_ptr<Context>> context = Context::Retain(driver_, gpu_);
  const absl::Status status = context.ok() ? (*context)->MeasureClusters(&caps) : context.status();
  if (!status.ok()) {
    caps.clear_cluster_table();
    device->set_caps_incomplete(caps.cluster_launch());
    device->set_state(v1::DEVICE_STATE_CONTEXT_FAILED);
    device->set_state_reason(absl::StrCat(
        "cannot make a context: ", status.message(), ". ",
        absl::IsResourceExhausted(status)
            ? "See which processes hold the GPU's memory with `nvidia-smi "
              "--query-compute-apps=pid,process_name,used_memory --format=csv`, and free about "
              "0.6 GiB, or run with --contexts=on-demand"
            : "Check the GPU with `nvidia-smi -q`"));
  } else if (request.hold_context()) {
    context_ = *std::move(context);
  }
  context = nullptr;
  return Poll(device);
}

absl::Status DeviceWorker::Poll(v1::Device* device) {
  if (uuid_.empty()) return absl::FailedPreconditionError("the GPU was not probed");
  if (nvml_ == nullptr || nvml_->failed()) nvml_ = std::make_unique<Nvml>(uuid_);
  if (nvml_->failed()) device->set_caps_incomplete(true);
  device->mutable_caps()->set_driver_version(nvml_->driver_version());
  ABSL_ASSIGN_OR_RETURN(const v1::ComputeMode mode, QueryComputeMode(driver_, gpu_));
  ABSL_ASSIGN_OR_RETURN(std::optional<uint64_t> free, nvml_->FreeBytes());
  if (context_ != nullptr) {
    context_->modules().UnloadUnusedFor(module_idle_);
    // Under MPS a context sees only its own share, so NVML's figure goes first.
    ABSL_ASSIGN_OR_RETURN(const uint64_t in_context, context_->FreeBytes());
    free = free.value_or(in_context);
  }
  device->mutable_caps()->set_compute_mode(mode);
  device->set_context_held(context_ != nullptr);
  if (free.has_value()) device->set_free_memory_bytes(*free);
  return absl::OkStatus();
}

absl::Status DeviceWorker::Confirm(std::string module, const worker::v1::Confirm& request,
                                   worker::v1::Reply* reply) {
  if (context_ != nullptr) return context_->Occupancy(std::move(module), request, reply);
  ABSL_ASSIGN_OR_RETURN(const v1::ComputeMode mode, QueryComputeMode(driver_, gpu_));
  if (mode != v1::COMPUTE_MODE_DEFAULT) return absl::FailedPreconditionError(kNoContext);
  if (module.empty()) return absl::NotFoundError("no module is kept without a held context");
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Context> temporary, Context::Retain(driver_, gpu_));
  return temporary->Occupancy(std::move(module), request, reply);
}

}  // namespace launchgate
