#include "lib/workload/evaluate_facts.h"

#include "launchgate/check_workload.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

absl::Status Decide(const Workload& workload, const EvaluateOptions& options,
                    CheckSettings settings, v1::Report* report) {
  settings.options = workload.check;
  settings.options.set_assume_idle(options.assume_idle);
  ABSL_ASSIGN_OR_RETURN(*report->mutable_check(), CheckWorkload(workload.description, settings));
  report->set_decision(report->check().decision());
  return absl::OkStatus();
}

}  // namespace

absl::Status DecideWithLaunches(const DeviceSelection& devices, const Workload& workload,
                                const EvaluateOptions& options, v1::Report* report) {
  return Decide(workload, options, {.devices = devices, .asked_launches = &report->launches()},
                report);
}

absl::StatusOr<v1::Report> EvaluateFacts(const Backend* compiler, const Backend* judge,
                                         const DeviceSelection& devices, const Workload& workload,
                                         const EvaluateOptions& options) {
  std::optional<Workload> compiled;
  if (compiler != nullptr && !workload.modules.empty()) {
    ABSL_RETURN_IF_ERROR(AddCompilerFacts(*compiler, devices, &compiled.emplace(workload)));
  }
  v1::Report report;
  ABSL_RETURN_IF_ERROR(Decide(compiled.has_value() ? *compiled : workload, options,
                              {.devices = devices, .backend = judge}, &report));
  for (const v1::DeviceCheck& check : report.check().devices()) {
    CountDecision(check.verdict().decision(), report.mutable_counts());
  }
  return report;
}

absl::StatusOr<v1::Report> InspectFacts(const Backend* backend, const DeviceSelection& devices,
                                        const Workload& workload, const EvaluateOptions& options) {
  ABSL_ASSIGN_OR_RETURN(v1::Report report,
                        EvaluateFacts(backend, backend, devices, workload, options));
  for (const v1::PartSummary& part : report.check().parts()) {
    const auto add = [&](v1::ModuleFacts kernels) {
      v1::InspectionResult* result = report.add_inspections();
      result->set_part(part.part());
      result->mutable_inspection()->set_kernel_count(kernels.kernels_size());
      *result->mutable_inspection()->mutable_module() = std::move(kernels);
      return result->mutable_inspection();
    };
    if (devices.devices.empty()) add(KernelsWithTargets(workload.description, part.part()));
    for (const v1::Device& device : devices.devices) {
      *add(KernelsForGpu(workload.description, part.part(), CapabilityOf(device.caps())))
           ->mutable_device() = device;
    }
  }
  return report;
}

}  // namespace launchgate
