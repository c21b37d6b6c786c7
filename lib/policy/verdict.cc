#include "lib/policy/verdict.h"

#include "lib/base/arithmetic.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/mender.h"
#include "lib/policy/summary.h"
#include "lib/policy/violations.h"
#include "lib/policy/warnings.h"

namespace launchgate {
namespace {

void WriteEnvelope(const AssessedLaunch& assessed, v1::Envelope* envelope) {
  const KernelModel& model = assessed.model;
  const Assessment& a = assessed.assessment;
  const uint64_t total = SaturatingProduct(a.grid_blocks, a.threads_per_block);
  if (a.grid_blocks != kSaturated) envelope->set_grid_blocks(a.grid_blocks);
  if (a.threads_per_block != kSaturated) envelope->set_threads_per_block(a.threads_per_block);
  if (total != kSaturated) envelope->set_total_threads(total);
  if (!model.kernel.found) return;
  const v1::KernelFacts& facts = assessed.resolved.facts;
  envelope->set_registers_per_thread(facts.registers_per_thread());
  envelope->set_static_shared_bytes(facts.static_shared_bytes());
  envelope->set_local_bytes_per_thread(facts.local_bytes_per_thread());
  envelope->set_barriers(facts.barriers());
  if (const auto spills = model.SpillBytes(assessed.launch)) envelope->set_spill_bytes(*spills);
  *envelope->mutable_required_block() = facts.required_block();
  *envelope->mutable_required_cluster() = facts.required_cluster();
  if (!model.module.compiled_for_stand_in) envelope->set_max_threads_per_block(model.max_threads);
  envelope->set_max_dynamic_shared_bytes(model.max_dynamic_shared);
  envelope->set_max_dynamic_shared_bytes_opt_in(model.max_dynamic_shared_opt_in);
  envelope->set_max_cluster_size(model.MaxClusterSize(true));
}

void WriteOccupancy(const KernelModel& model, const Assessment& a, uint32_t blocks_per_sm,
                    v1::Occupancy* occupancy) {
  occupancy->set_blocks_per_sm(blocks_per_sm);
  occupancy->set_warps_per_sm(blocks_per_sm *
                              DivideUp(a.threads_per_block, model.device.warp_size));
  occupancy->set_fraction(model.OccupancyFraction(blocks_per_sm, a.threads_per_block));
  for (int limiter = v1::LIMITER_WARPS; limiter <= v1::Limiter_MAX; ++limiter) {
    if ((a.limiters >> limiter & 1) != 0)
      occupancy->add_limited_by(static_cast<v1::Limiter>(limiter));
  }
  if (const uint64_t resident = a.resident_blocks.value_or(0); resident != 0) {
    occupancy->set_waves(static_cast<double>(a.grid_blocks) / static_cast<double>(resident));
  }
}

void WriteResidency(const KernelModel& model, const Assessment& a, v1::Residency* residency) {
  if (a.resident_blocks.has_value()) {
    residency->set_resident_blocks(*a.resident_blocks);
    residency->set_cooperative_block_limit(model.device.cooperative_launch ? *a.resident_blocks
                                                                           : 0);
  }
  if (a.active_clusters.has_value()) residency->set_active_clusters(*a.active_clusters);
  residency->set_global_bytes(model.module.global_bytes);
  residency->set_local_bytes(a.local_bytes);
  residency->set_required_bytes(SaturatingSum(model.module.global_bytes, a.local_bytes));
  if (a.available_bytes != UINT64_MAX) residency->set_available_bytes(a.available_bytes);
}

}  // namespace

void WriteDeviceBasis(const v1::Device& device, v1::Basis* basis) {
  basis->set_source(device.source());
  if (device.source() == v1::SOURCE_LIVE) {
    basis->set_device_uuid(device.caps().uuid());
  } else {
    basis->set_profile(device.profile());
  }
  basis->set_device_name(device.caps().name());
}

void WriteBasis(const v1::Device& device, const v1::ModuleFacts& module, v1::Basis* basis) {
  WriteDeviceBasis(device, basis);
  basis->set_compiler(module.compiler());
  basis->set_compiler_version(module.compiler_version());
  basis->set_module_digest(module.digest());
  basis->set_image(ChosenTarget(module));
}

void WriteVerdict(const ResolvedKernel& resolved, const v1::Launch& launch, const LaunchSpec& spec,
                  const Conditions& conditions, v1::Verdict* verdict) {
  WriteVerdictWithoutBasis(resolved, launch, spec, conditions, verdict);
  WriteBasis(resolved.device, resolved.module, verdict->mutable_basis());
}

void WriteVerdictWithoutBasis(const ResolvedKernel& resolved, const v1::Launch& launch,
                              const LaunchSpec& spec, const Conditions& conditions,
                              v1::Verdict* verdict) {
  const KernelModel& model = resolved.model;
  const Assessment assessment = Assess(model, spec, conditions);
  const AssessedLaunch assessed{resolved, spec, assessment};
  WriteDecision(assessed, true, verdict);
  WriteEnvelope(assessed, verdict->mutable_envelope());
  if (assessment.blocks_per_sm.has_value()) {
    WriteOccupancy(model, assessment, *assessment.blocks_per_sm, verdict->mutable_occupancy());
    verdict->mutable_occupancy()->set_confirmed(conditions.driver.has_value());
  }
  WriteResidency(model, assessment, verdict->mutable_residency());
  if (model.kernel.found) WriteWarnings(assessed, verdict);
  if (assessment.decision == v1::DECISION_REJECT) {
    WriteSuggestion(model, launch, spec, conditions, verdict);
  }
  WriteSummaryLine(resolved.name, spec, assessment, verdict->mutable_summary());
  verdict->set_kernel(resolved.name);
}

void WriteBriefVerdict(const ResolvedKernel& resolved, const LaunchSpec& spec,
                       const Conditions& conditions, v1::Verdict* verdict) {
  const KernelModel& model = resolved.model;
  const Assessment assessment = Assess(model, spec, conditions);
  WriteDecision({resolved, spec, assessment}, false, verdict);
  WriteBriefWarnings(assessment, verdict);
  if (assessment.blocks_per_sm.has_value()) {
    verdict->mutable_occupancy()->set_blocks_per_sm(*assessment.blocks_per_sm);
  }
}

void WriteLoadVerdict(const ResolvedKernel& resolved, const LaunchSpec& spec,
                      const Conditions& conditions, v1::Verdict* verdict) {
  const KernelModel& model = resolved.model;
  const Assessment assessment = AssessLoad(model, spec, conditions);
  WriteDecision({resolved, spec, assessment}, true, verdict);
  WriteResidency(model, assessment, verdict->mutable_residency());
  WriteBasis(resolved.device, resolved.module, verdict->mutable_basis());
}

void WriteUnknownVerdict(const v1::Device& device, std::string_view digest, std::string_view kernel,
                         const LaunchSpec* spec, std::string_view reason, v1::Verdict* verdict) {
  verdict->set_decision(v1::DECISION_UNKNOWN);
  verdict->set_reason(reason);
  verdict->set_kernel(kernel);
  WriteDeviceBasis(device, verdict->mutable_basis());
  verdict->mutable_basis()->set_module_digest(digest);
  if (spec != nullptr) verdict->set_summary(UnknownSummaryLine(kernel, *spec));
}

}  // namespace launchgate
