#include "lib/check/coverage.h"

#include <algorithm>
#include <map>

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/check/driver_need.h"
#include "lib/check/packages.h"
#include "lib/check/part_index.h"
#include "lib/check/platforms.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

// More than any module's globals, so that no answer rests on memory.
constexpr uint64_t kAmpleMemoryBytes = uint64_t{1} << 50;

v1::Support SupportOf(const v1::Workload& workload, const v1::DeviceCheck& check) {
  bool all = true;
  bool any = false;
  bool jit = false;
  for (const v1::PartCheck& part : check.parts()) {
    if (!part.counts() || !workload.parts(part.part()).error().empty()) continue;
    // A launch can be unknown on a bare architecture, which has no SM count, though its code loads.
    all &= part.fatbins_unknown() == 0 && std::ranges::all_of(part.gaps(), [](const v1::Gap& gap) {
             return UsualDecisionOf(gap.kind()) == v1::DECISION_ADMIT ||
                    (gap.kind() == v1::GAP_KIND_NOT_KNOWN && !gap.kernels().empty());
           });
    any |= part.native() || part.jit_bytes() != 0 || part.decision() == v1::DECISION_ADMIT;
    jit |= part.jit_bytes() != 0;
  }
  if (!any) return v1::SUPPORT_NONE;
  if (!all) return v1::SUPPORT_PARTLY;
  return jit ? v1::SUPPORT_JIT : v1::SUPPORT_NATIVE;
}

std::string FirstStartUpFault(const v1::DeviceCheck& check) {
  for (const v1::StartUpCheck& start_up : check.start_ups()) {
    if (start_up.decision() != v1::DECISION_ADMIT) return start_up.gaps(0).violation().message();
  }
  return "";
}

}  // namespace

v1::PartSummary SummarisePart(const v1::Workload& workload, uint32_t number) {
  const PartIndex index(workload, number);
  const v1::Part& part = *index.part;
  v1::PartSummary summary;
  summary.set_part(number);
  summary.set_path(part.path());
  summary.set_kind(part.kind());
  summary.set_processor(part.processor());
  summary.set_linked(part.linked());
  summary.set_error(part.error());
  if (part.has_container_image()) summary.set_container_image(part.container_image());
  summary.set_nvidia(index.is_nvidia);
  if (const v1::Package package = PackageOf(part); !package.name().empty()) {
    *summary.mutable_package() = package;
  }
  summary.set_fatbins(part.fatbins_size());
  if (index.all_kernels_read && part.error().empty()) summary.set_kernels(index.kernels.size());
  *summary.mutable_oldest_driver() = LeastNeedOfPart(part).ToMessage();
  std::map<std::string, v1::TargetSummary*> targets;
  for (const ImageKind& kind : index.targets) {
    (targets[TargetText(kind)] = summary.add_targets())->set_target(TargetText(kind));
  }
  for (const v1::FatbinFacts& fatbin : part.fatbins()) {
    summary.set_images(summary.images() + fatbin.images_size());
    for (const v1::ImageFacts& image : fatbin.images()) {
      v1::TargetSummary& target = *targets[TargetText(KindOf(image))];
      target.set_images(target.images() + 1);
      target.set_bytes(target.bytes() + image.bytes());
      if (!index.all_kernels_read) continue;
      target.set_kernels(target.kernels() + image.kernel_names_size());
      target.set_stubs(target.stubs() + std::ranges::count_if(image.kernel_figures(), [&](int i) {
                         return workload.kernel_figures(i).stub() != v1::STUB_UNSPECIFIED;
                       }));
    }
  }
  return summary;
}

absl::StatusOr<Coverage> FindCoverage(const v1::Workload& workload, v1::CheckOptions options) {
  options.set_processor(MainProcessor(workload, options));
  std::vector<v1::Device> devices = ArchitectureProfiles();
  for (v1::Device& device : devices)
    device.mutable_caps()->set_total_memory_bytes(kAmpleMemoryBytes);
  ABSL_ASSIGN_OR_RETURN(const v1::CheckWorkloadResponse response,
                        CheckFacts(workload, options, devices));
  Coverage coverage{.oldest_driver = response.oldest_driver()};
  for (size_t i = 0; i < devices.size(); ++i) {
    const v1::DeviceCheck& check = response.devices(i);
    v1::ArchitectureSupport& row = coverage.architectures.emplace_back();
    row.set_architecture(devices[i].profile());
    row.set_compute_capability(CapabilityOf(devices[i].caps()));
    row.set_support(SupportOf(workload, check));
    row.set_decision(check.verdict().decision());
    coverage.start_up_faults.push_back(FirstStartUpFault(check));
    const bool of_gpu = check.oldest_driver().path().empty();
    *row.mutable_oldest_driver() = of_gpu ? response.oldest_driver() : check.oldest_driver();
  }
  return coverage;
}

}  // namespace launchgate
