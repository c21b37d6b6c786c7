#include "lib/admission/confirmer.h"

#include "absl/log/log.h"
#include "lib/base/status.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/assess/rules.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

constexpr uint64_t kSmallGlobalsBytes = 1 << 20;

// Why the driver is not asked; empty if it may be.
std::string_view WhyNotAsk(const ResolvedKernel& kernel, const Assessment& calculated) {
  if (kernel.device.source() != v1::SOURCE_LIVE) return "a profile has no driver to ask";
  if (kernel.module.global_bytes() > kSmallGlobalsBytes || kernel.module.uses_device_heap() ||
      calculated.local_bytes != 0) {
    return "loading the module would take tenants' GPU memory for its globals, heap or stack";
  }
  const bool driver_refuses = std::ranges::any_of(calculated.findings(), [](const Finding& f) {
    return kRules[RowOf(f.code)].occupancy_call == OccupancyCall::kRefuses;
  });
  return !kernel.model.kernel.found || driver_refuses
             ? "the launch fails before occupancy comes into it"
             : "";
}

worker::v1::Confirm MakeRequest(const ResolvedKernel& kernel, const LaunchSpec& launch,
                                const Assessment& calculated) {
  worker::v1::Confirm request;
  request.set_kernel(kernel.name);
  SetShape(calculated.block, request.mutable_block());
  // The driver would count the clusters of the whole GPU, and not of a share.
  if (kernel.model.device.cluster_launch && kernel.device.caps().mps_replicas() == 0) {
    if (calculated.cluster != kNoShape) SetShape(calculated.cluster, request.mutable_cluster());
    request.set_non_portable_cluster(launch.non_portable_cluster);
  }
  request.set_dynamic_shared_bytes(launch.dynamic_shared_bytes);
  // A limit above the launch's size gives the same occupancy as one that equals it.
  request.set_shared_opt_in(launch.shared_opt_in || launch.shared_limit_bytes.has_value());
  request.set_shared_carveout_percent(launch.shared_carveout_percent);
  return request;
}

std::string Difference(const Assessment& calculated, const DriverOccupancy& driver) {
  const uint32_t blocks = calculated.blocks_per_sm.value_or(driver.blocks_per_sm);
  if (blocks != driver.blocks_per_sm) {
    return absl::StrCat("the driver gives ", driver.blocks_per_sm,
                        " blocks per SM, and the calculator ", blocks);
  }
  if (calculated.active_clusters.has_value() && driver.active_clusters.has_value() &&
      calculated.active_clusters != driver.active_clusters) {
    return absl::StrCat("the driver gives ", *driver.active_clusters,
                        " active clusters, and the table ", *calculated.active_clusters);
  }
  return "";
}

}  // namespace

absl::StatusOr<DriverOccupancy> Confirmer::Ask(RequestModules& modules, size_t module,
                                               size_t device, const worker::v1::Confirm& request) {
  const std::string& digest = request.module_digest();
  {
    const MutexLock lock(mutex_);
    ABSL_RETURN_IF_ERROR(backoff_.Check(digest));
  }
  const absl::StatusOr<worker::v1::Reply> reply = modules.snapshot().entries[device].gpu->Confirm(
      request, modules.caller(), [&] { return modules.Bytes(module); });
  {
    const MutexLock lock(mutex_);
    // A GPU that is out of memory is not the module's fault.
    if (!absl::IsResourceExhausted(reply.status())) backoff_.Record(digest, reply.status());
  }
  ABSL_RETURN_IF_ERROR(reply.status());
  stats_.confirmations.Add();
  DriverOccupancy figures{reply->blocks_per_sm()};
  if (reply->has_active_clusters()) figures.active_clusters = reply->active_clusters();
  return figures;
}

absl::StatusOr<Confirmer::Outcome> Confirmer::Confirm(RequestModules& modules, size_t module,
                                                      size_t device, const ResolvedKernel& kernel,
                                                      const LaunchSpec& launch, bool asked) {
  const Assessment calculated = Assess(kernel.model, launch, {});
  if (const std::string_view why_not = WhyNotAsk(kernel, calculated); !why_not.empty()) {
    return Outcome{.note = std::string(why_not)};
  }
  worker::v1::Confirm request = MakeRequest(kernel, launch, calculated);
  const std::string& digest = modules.digest(module);
  request.set_module_digest(digest);
  const std::string key =
      absl::StrCat(kernel.device.generation(), " ", request.SerializeAsString());
  if (const auto known = asked ? nullptr : answers_.Find(key)) return Outcome{*known};

  if (!modules.caller().may_wait) return WouldWaitError();
  ABSL_RETURN_IF_ERROR(modules.caller().CheckCancelled());
  const absl::StatusOr<DriverOccupancy> figures = Ask(modules, module, device, request);
  if (absl::IsNotFound(figures.status())) return figures.status();
  if (!figures.ok()) return Outcome{.note = std::string(figures.status().message())};
  answers_.Insert(key, std::make_shared<DriverOccupancy>(*figures),
                  key.size() + sizeof(DriverOccupancy));
  Outcome outcome{*figures, Difference(calculated, *figures)};
  if (!outcome.note.empty()) {
    stats_.disagreements.Add();
    LOG_EVERY_N_SEC(ERROR, 10) << outcome.note << ", for module " << digest;
  }
  return outcome;
}

}  // namespace launchgate
