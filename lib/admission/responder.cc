#include "lib/admission/responder.h"

#include "google/protobuf/util/field_mask_util.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/assess/blob.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/plan.h"
#include "lib/policy/summary.h"
#include "lib/policy/verdict.h"
#include "lib/policy/warnings.h"

namespace launchgate {
namespace {

void CopyWithoutKernels(const v1::ModuleFacts& from, v1::ModuleFacts* to) {
  using google::protobuf::util::FieldMaskUtil;
  auto fields = FieldMaskUtil::GetFieldMaskForAllFields<v1::ModuleFacts>();
  google::protobuf::erase_if(*fields.mutable_paths(), [](std::string_view name) {
    return name == "kernels" || name == "kernels_in_other_images";
  });
  FieldMaskUtil::MergeMessageTo(from, fields, {}, to);
}

}  // namespace

Conditions Responder::ConditionsFor(const v1::Device& device) const {
  return options_.assume_idle ? Conditions{} : ConditionsOf(device);
}

void Responder::Note(size_t module, size_t device, const ResolvedKernel* kernel,
                     const LaunchSpec& spec, const Conditions& conditions,
                     const v1::Verdict& verdict) {
  std::string summary;
  options_.recorder->Note(verdict, [&] {
    VerdictRecorder::Subject subject{modules_.snapshot().entries[device].device, verdict.kernel(),
                                     modules_.digest(module), verdict.summary()};
    if (options_.brief && kernel != nullptr) {
      summary = SummaryLine(kernel->name, spec, Assess(kernel->model, spec, conditions));
      subject.kernel = kernel->name;
      subject.summary = summary;
    }
    return subject;
  });
}

absl::StatusOr<const ResolvedKernel*> Responder::Resolve(size_t module, size_t device,
                                                         const v1::Launch& launch,
                                                         const LaunchSpec& spec,
                                                         v1::Verdict* verdict) {
  Lookup& lookup = lookups_[{module, device, launch.kernel()}];
  if (lookup.kernel.has_value()) return &*lookup.kernel;
  const v1::Device& gpu = modules_.snapshot().entries[device].device;
  const FactsOrError& facts = modules_.facts(module, device);
  if (!facts.ok()) {
    ABSL_RETURN_IF_ERROR(modules_.CheckImageLimit(module, device));
    WriteUnknownVerdict(gpu, modules_.digest(module), Printable(launch.kernel()), &spec,
                        facts.status().message(), verdict);
    Note(module, device, nullptr, spec, {}, *verdict);
    return nullptr;
  }
  ABSL_ASSIGN_OR_RETURN(const v1::KernelFacts* found,
                        modules_.kernels(module, device).Find(launch.kernel()));
  if (found == nullptr) lookup.name = Printable(launch.kernel());
  return &lookup.kernel.emplace(gpu, *facts, found, lookup.name);
}

absl::Status Responder::Admit(size_t module, size_t device, const v1::Launch& launch,
                              const LaunchSpec& spec, v1::Verdict* verdict) {
  ABSL_ASSIGN_OR_RETURN(const ResolvedKernel* kernel,
                        Resolve(module, device, launch, spec, verdict));
  if (kernel == nullptr) return absl::OkStatus();
  Conditions conditions = ConditionsFor(kernel->device);
  std::string note;
  if (launch.confirm() || !kernel->model.occupancy_known) {
    ABSL_ASSIGN_OR_RETURN(
        Confirmer::Outcome outcome,
        confirmer_.Confirm(modules_, module, device, *kernel, spec, launch.confirm()));
    conditions.driver = outcome.figures;
    note = std::move(outcome.note);
  }
  if (options_.brief) {
    WriteBriefVerdict(*kernel, spec, conditions, verdict);
  } else if (options_.without_basis) {
    WriteVerdictWithoutBasis(*kernel, launch, spec, conditions, verdict);
  } else {
    WriteVerdict(*kernel, launch, spec, conditions, verdict);
  }
  Note(module, device, kernel, spec, conditions, *verdict);
  if (note.empty()) return absl::OkStatus();
  if (conditions.driver.has_value()) {
    AddWarning(v1::HAZARD_DRIVER_DISAGREES, note + "; the verdict goes by the driver", verdict);
  } else if (launch.confirm() || verdict->decision() == v1::DECISION_UNKNOWN) {
    AddWarning(v1::HAZARD_NOT_CONFIRMED, "the driver did not confirm the occupancy: " + note,
               verdict);
  }
  return absl::OkStatus();
}

absl::Status Responder::Plan(size_t module, size_t device, const v1::Launch& launch,
                             const LaunchSpec& spec, v1::Plan* plan) {
  ABSL_ASSIGN_OR_RETURN(const ResolvedKernel* kernel,
                        Resolve(module, device, launch, spec, plan->mutable_verdict()));
  if (kernel == nullptr) return absl::OkStatus();
  WritePlan(*kernel, launch, spec, ConditionsFor(kernel->device), plan);
  if (!launch.confirm() && kernel->model.occupancy_known) {
    Note(module, device, kernel, spec, {}, plan->verdict());
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec completed, ParseLaunch(plan->launch()));
  plan->clear_verdict();
  return Admit(module, device, plan->launch(), completed, plan->mutable_verdict());
}

absl::Status Responder::Inspect(size_t device, const v1::InspectRequest& request,
                                const LaunchSpec& spec, v1::Inspection* inspection) {
  const v1::Device& gpu = *inspection->mutable_device() =
      modules_.snapshot().entries[device].device;
  const FactsOrError& facts = modules_.facts(0, device);
  if (!facts.ok()) {
    WriteUnknownVerdict(gpu, modules_.digest(0), "", nullptr, facts.status().message(),
                        inspection->mutable_verdict());
    return modules_.CheckImageLimit(0, device);
  }
  const v1::ModuleFacts& module = *facts;
  WriteLoadVerdict({gpu, module, nullptr, ""}, spec, ConditionsFor(gpu),
                   inspection->mutable_verdict());
  inspection->set_kernel_count(module.kernels_size());
  v1::ModuleFacts* shown = inspection->mutable_module();
  if (!request.omit_kernels() && request.kernel().empty()) {
    *shown = module;
    return absl::OkStatus();
  }
  CopyWithoutKernels(module, shown);
  if (request.omit_kernels()) return absl::OkStatus();
  for (const v1::KernelFacts* kernel : modules_.kernels(0, device).Named(request.kernel())) {
    *shown->add_kernels() = *kernel;
  }
  for (const auto* kernel : KernelsNamed(module.kernels_in_other_images(), request.kernel())) {
    *shown->add_kernels_in_other_images() = *kernel;
  }
  return absl::OkStatus();
}

absl::Status Responder::Prepare(size_t device, std::string_view kernel,
                                v1::PrepareKernelResponse* response) {
  const v1::Device& gpu = *response->mutable_device() = modules_.snapshot().entries[device].device;
  const FactsOrError& facts = modules_.facts(0, device);
  if (!facts.ok()) {
    response->set_reason(facts.status().message());
    return modules_.CheckImageLimit(0, device);
  }
  ABSL_ASSIGN_OR_RETURN(const v1::KernelFacts* found, modules_.kernels(0, device).Find(kernel));
  const ResolvedKernel resolved(gpu, *facts, found, kernel);
  const KernelModel& model = resolved.model;
  const BlobContents contents{model.device, model.module, model.kernel, gpu.generation(),
                              ConditionsOf(gpu).free_bytes};
  std::string& blob = *response->mutable_blob();
  blob.resize(WriteBlob(contents, {}));
  WriteBlob(contents, blob);
  return absl::OkStatus();
}

}  // namespace launchgate
