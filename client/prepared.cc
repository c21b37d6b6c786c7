#include "launchgate/prepared.h"

#include "client/device_feed.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/assess/prepared_model.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/verdict.h"

namespace launchgate {

static_assert(DeviceFeed::kNoReading == PreparedModel::kNoReading);

struct PreparedKernel::State {
  State(std::unique_ptr<const v1::Inspection> facts, const v1::KernelFacts* kernel,
        std::string_view asked, std::shared_ptr<const DeviceFeed> watch)
      : inspection(std::move(facts)),
        name(Printable(asked)),
        resolved(inspection->device(), inspection->module(), kernel, name),
        feed(std::move(watch)),
        reading(feed->readings()[resolved.device.caps().ordinal()]) {}

  bool valid() const { return reading.generation.load(std::memory_order_acquire) <= generation; }

  uint64_t free_bytes() const { return reading.free_bytes.load(std::memory_order_relaxed); }

  const std::unique_ptr<const v1::Inspection> inspection;
  const std::string name;
  const ResolvedKernel resolved;
  const uint64_t generation = resolved.device.generation();
  const std::shared_ptr<const DeviceFeed> feed;
  const DeviceFeed::Reading& reading;
  const PreparedModel prepared{resolved.model};
};

absl::StatusOr<PreparedKernel> PreparedKernel::Make(v1::Inspection inspection,
                                                    std::string_view kernel,
                                                    std::shared_ptr<const DeviceFeed> feed) {
  if (!inspection.has_module()) return absl::UnavailableError(inspection.verdict().reason());
  if (std::cmp_greater_equal(inspection.device().caps().ordinal(), feed->readings().size())) {
    return absl::UnavailableError(kStaleReason);
  }
  auto facts = std::make_unique<const v1::Inspection>(std::move(inspection));
  ABSL_ASSIGN_OR_RETURN(const v1::KernelFacts* found, FindKernel(facts->module(), kernel));
  return PreparedKernel(
      std::make_shared<const State>(std::move(facts), found, kernel, std::move(feed)));
}

bool PreparedKernel::valid() const { return state_->valid(); }

Assessment PreparedKernel::Check(const LaunchSpec& launch) const {
  if (!state_->valid()) [[unlikely]] {
    return {.unknown_reason = kStaleReason};
  }
  return state_->prepared.Assess(launch, state_->free_bytes());
}

absl::StatusOr<v1::Verdict> PreparedKernel::Explain(const v1::Launch& launch) const {
  ABSL_ASSIGN_OR_RETURN(const LaunchSpec spec, ParseLaunch(launch));
  const ResolvedKernel& kernel = state_->resolved;
  v1::Verdict verdict;
  if (state_->valid()) {
    WriteVerdict(kernel, launch, spec, state_->prepared.ConditionsFor(state_->free_bytes()),
                 &verdict);
  } else {
    WriteUnknownVerdict(kernel.device, kernel.module.digest(), kernel.name, &spec, kStaleReason,
                        &verdict);
  }
  return verdict;
}

}  // namespace launchgate
