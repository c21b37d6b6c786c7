#include <algorithm>

#include "lib/api/errors.h"
#include "lib/base/status.h"
#include "lib/check/part_index.h"
#include "lib/workload/binary_file.h"
#include "lib/workload/evaluate_facts.h"
#include "lib/workload/kernel_list.h"
#include "lib/workload/scan/code_image_facts.h"

namespace launchgate {
namespace {

const v1::KernelFacts* OnlyKernel(const v1::Inspection& inspection) {
  return inspection.module().kernels_size() == 1 ? &inspection.module().kernels(0) : nullptr;
}

absl::Status FillInOne(const Backend& backend, const DeviceSelection& devices, const Module& cubin,
                       const std::string& ptx_path, v1::Launch* launch) {
  v1::InspectRequest request;
  request.set_device(devices.name);
  request.set_kernel(launch->kernel());
  ABSL_ASSIGN_OR_RETURN(const v1::InspectResponse built, backend.Inspect(cubin, request));
  const auto loads = std::ranges::find_if(built.inspections(), OnlyKernel);
  if (loads == built.inspections().end() || OnlyKernel(*loads)->has_spill_bytes())
    return absl::OkStatus();

  ABSL_ASSIGN_OR_RETURN(const Module ptx, Module::FromFile(ptx_path));
  request.set_device(RequestName(loads->device()));
  ABSL_ASSIGN_OR_RETURN(const v1::InspectResponse compiled, backend.Inspect(ptx, request));
  const v1::KernelFacts* from_ptx =
      compiled.inspections().empty() ? nullptr : OnlyKernel(compiled.inspections(0));
  if (from_ptx == nullptr || !from_ptx->has_spill_bytes()) return absl::OkStatus();
  // Another release of ptxas may have made the cubin. If this ptxas spills nothing, the local
  // memory that it reports is the kernel's own arrays, and any more in the cubin is spills.
  const uint64_t local_bytes = OnlyKernel(*loads)->local_bytes_per_thread();
  launch->set_known_spill_bytes(
      from_ptx->spill_bytes() != 0
          ? from_ptx->spill_bytes()
          : local_bytes - std::min(local_bytes, from_ptx->local_bytes_per_thread()));
  return absl::OkStatus();
}

// Compiles the PTX of one fatbin of a part whose code is at hand.
void CompileLater(const Workload& workload, uint32_t part, int position, v1::FatbinFacts* fatbin,
                  ScanContext& context) {
  context.pool.Submit([&workload, part, position, fatbin, &context] {
    const auto code = [&](int capability) -> absl::StatusOr<std::string> {
      const BinaryFile* binary = workload.FindBinary(part);
      if (binary == nullptr) return workload.modules[part].bytes();
      return binary->Slice(position, capability);
    };
    const ImageKinds kinds = KindsOf(*fatbin);
    for (int i = 0; i < fatbin->images_size() && context.budget.status().ok(); ++i) {
      const absl::Status status = CompileImage(kinds, i, code, context, fatbin->mutable_images(i));
      if (!status.ok()) context.budget.End(status).IgnoreError();
    }
  });
}

}  // namespace

absl::Status AddCompilerFacts(const Backend& backend, const DeviceSelection& devices,
                              Workload* workload) {
  if (workload->modules.empty() || devices.devices.empty()) return absl::OkStatus();
  v1::Workload& facts = workload->description;
  const ScanOptions options{.compiler = &backend, .devices = devices.devices};
  ScanContext context(options);
  context.kernels.AddAll(&facts);
  for (int i = 0; i < facts.parts_size(); ++i) {
    v1::Part* part = facts.mutable_parts(i);
    if (workload->FindBinary(i) == nullptr && workload->modules[i].bytes().empty()) continue;
    for (int fatbin = 0; fatbin < part->fatbins_size(); ++fatbin) {
      CompileLater(*workload, i, fatbin, part->mutable_fatbins(fatbin), context);
    }
  }
  context.pool.Finish();
  context.kernels.MoveTo(&facts);
  ABSL_RETURN_IF_ERROR(context.budget.status());
  // The compiler lists every kernel of an image.
  ABSL_RETURN_IF_ERROR(KeepKernels(workload->check.launch().kernel(), &facts));
  return FillInSpills(backend, devices, *workload, facts.mutable_launches());
}

absl::Status FillInSpills(const Backend& backend, const DeviceSelection& devices,
                          const Workload& workload, BatchItems* launches) {
  for (v1::BatchItem& item : *launches) {
    const auto ptx = workload.ptx_paths.find(item.module());
    if (ptx == workload.ptx_paths.end() || item.launch().has_known_spill_bytes()) continue;
    const absl::Status status = FillInOne(backend, devices, workload.modules[item.module()],
                                          ptx->second, item.mutable_launch());
    // PTX that is past one of the daemon's limits only leaves the spills unknown.
    if (!IsPastLimit(status)) {
      ABSL_RETURN_IF_ERROR(status);
    }
  }
  return absl::OkStatus();
}

}  // namespace launchgate
