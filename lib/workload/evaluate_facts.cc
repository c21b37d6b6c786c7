#include "lib/workload/evaluate_facts.h"

#include "launchgate/check_workload.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {

absl::StatusOr<v1::Report> EvaluateFacts(const Backend* backend, const DeviceSelection& devices,
                                         const Workload& workload, const EvaluateOptions& options) {
  CheckSettings settings{.options = workload.check, .devices = devices, .backend = backend};
  settings.options.set_assume_idle(options.assume_idle);
  v1::Report report;
  ABSL_ASSIGN_OR_RETURN(*report.mutable_check(), CheckWorkload(workload.description, settings));
  report.set_decision(report.check().decision());
  for (const v1::DeviceCheck& check : report.check().devices()) {
    CountDecision(check.verdict().decision(), report.mutable_counts());
  }
  return report;
}

absl::StatusOr<v1::Report> InspectFacts(const Backend* backend, const DeviceSelection& devices,
                                        const Workload& workload, const EvaluateOptions& options) {
  ABSL_ASSIGN_OR_RETURN(v1::Report report, EvaluateFacts(backend, devices, workload, options));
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
