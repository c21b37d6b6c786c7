#include "lib/run/kernel.h"

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/cuda/probe.h"
#include "lib/device/caps.h"
#include "lib/module/ptx.h"
#include "lib/policy/resolved_kernel.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

v1::KernelFacts FiguresOf(const trace::KernelState& state) {
  v1::KernelFacts figures;
  figures.set_registers_per_thread(state.registers);
  figures.set_static_shared_bytes(state.static_shared_bytes);
  figures.set_local_bytes_per_thread(state.local_bytes);
  figures.set_driver_max_threads(state.max_threads);
  return figures;
}

}  // namespace

absl::StatusOr<TracedGpu> TracedGpu::From(const trace::DeviceInfo& info) {
  TracedGpu gpu{.forces_jit = info.forces_jit};
  v1::CudaDeviceCaps* caps = gpu.device.mutable_caps();
  SetIdentity(UpToNul({info.name.data(), info.name.size()}), info.uuid, caps);
  SetAttributes(info.attributes, caps);
  caps->set_total_memory_bytes(info.memory_bytes);
  caps->set_driver_cuda_version(CudaVersionText(info.driver_version));
  gpu.device.set_source(v1::SOURCE_RECORDED);
  gpu.device.set_state(v1::DEVICE_STATE_READY);
  ABSL_RETURN_IF_ERROR(CompleteCaps(gpu.device.source(), caps));
  return gpu;
}

int TracedGpu::compute_capability() const { return CapabilityOf(device.caps()); }

TracedKernel::TracedKernel(std::shared_ptr<Code> code, const TracedGpu* gpu, std::string name)
    : code(std::move(code)), gpu(gpu) {
  facts.set_name(std::move(name));
}

void TracedKernel::Resolve(const trace::KernelState& state) {
  if (state.known) by_driver = FiguresOf(state);
  if (basis != Basis::kNothing || gpu == nullptr) return;
  const std::optional<size_t> chosen =
      code != nullptr ? code->Choose(gpu->compute_capability(), gpu->forces_jit) : std::nullopt;
  const TracedImage* image = chosen.has_value() ? &code->image(*chosen) : nullptr;
  if (const v1::KernelFacts* found = image != nullptr ? image->Find(facts.name()) : nullptr) {
    facts = *found;
    module = image->module;
    v1::Image* listed = module.add_images();
    listed->set_format(image->kind.format);
    listed->set_target(TargetName(image->kind));
    listed->set_chosen(true);
    // A blank second image tells the rules that another GPU may load an image with other limits.
    if (code->kinds().size() > 1) module.add_images();
    if (image->kind.format == v1::MODULE_FORMAT_CUBIN) {
      basis = Basis::kCubin;
    } else if (state.known) {
      basis = Basis::kPtx;
      facts.MergeFrom(by_driver);
    }
  } else if (state.known) {
    basis = Basis::kDriver;
    facts.MergeFrom(by_driver);
    // A thread limit lower than the registers explain must come from launch bounds.
    const ResolvedKernel resolved(gpu->device, module, &facts, "");
    if (facts.driver_max_threads() < resolved.model.max_threads_by_registers) {
      facts.set_launch_bound_threads(facts.driver_max_threads());
    }
  }
}

v1::Launch TracedKernel::LaunchOf(const trace::Shape& shape,
                                  const trace::KernelState& state) const {
  v1::Launch launch;
  launch.mutable_grid()->Assign(shape.grid.begin(), shape.grid.end());
  launch.mutable_block()->Assign(shape.block.begin(), shape.block.end());
  if (shape.cluster != trace::Axes{}) {
    launch.mutable_cluster()->Assign(shape.cluster.begin(), shape.cluster.end());
  } else if (state.required_cluster[0] != 0 && facts.required_cluster().empty()) {
    launch.mutable_cluster()->Assign(state.required_cluster.begin(), state.required_cluster.end());
  }
  launch.set_dynamic_shared_bytes(shape.shared_bytes);
  launch.set_cooperative(shape.cooperative);
  // Ignore the non-portable flag with no cluster: libraries set it on any kernel that may get one.
  launch.set_non_portable_cluster(state.non_portable_cluster != 0 &&
                                  (!launch.cluster().empty() || !facts.required_cluster().empty()));
  if (const int carveout = shape.carveout != -1 ? shape.carveout : state.carveout; carveout != -1) {
    launch.set_shared_carveout_percent(carveout);
  }
  if (!state.known || gpu == nullptr) return launch;
  // A shared memory limit of exactly the launch's size, or of the GPU's maximum, is recorded as an
  // opt-in and not as a number, since the job would choose it the same way on another GPU.
  const v1::CudaDeviceCaps& caps = gpu->device.caps();
  const int64_t with_static = int64_t{state.shared_limit_bytes} + state.static_shared_bytes;
  if (with_static == caps.shared_bytes_per_block()) return launch;
  if (with_static == caps.shared_bytes_per_block_opt_in() ||
      std::cmp_equal(state.shared_limit_bytes, shape.shared_bytes)) {
    launch.set_shared_opt_in(true);
  } else {
    launch.set_shared_limit_bytes(std::max(state.shared_limit_bytes, 0));
  }
  return launch;
}

v1::TracedCall TracedKernel::Describe(const TracedLaunch& launch) const {
  v1::TracedCall call;
  call.set_kind(launch.kind);
  call.set_function(launch.function);
  call.set_driver_error(launch.error);
  call.set_kernel_title(KernelTitleOf(facts.name()));
  if (code != nullptr) *call.mutable_source() = code->source();
  (*call.mutable_launch() = launch.launch).set_kernel(facts.name());
  call.set_count(launch.count);
  call.set_pid(launch.pid);
  return call;
}

}  // namespace launchgate
