#include "lib/policy/violations.h"

#include <algorithm>

#include "lib/policy/assess/rules.h"
#include "lib/policy/assess/scope.h"
#include "lib/policy/wording.h"

namespace launchgate {
namespace {

// The plain constants of lib/policy/assess must equal the enums of verdict.proto.
static_assert(kRules.size() == v1::Code_MAX, "every v1::Code needs a row in assess/rules.inc");
#define RULE(code, ...) \
  static_assert(CodeOf(Rule::code) == v1::CODE_##code, "the row of " #code " is out of order");
#include "lib/policy/assess/rules.inc"
#undef RULE
static_assert(kAdmit == v1::DECISION_ADMIT && kReject == v1::DECISION_REJECT &&
              kUnknown == v1::DECISION_UNKNOWN);
static_assert(kAnyGpu == v1::SCOPE_ANY_GPU && kThisGpu == v1::SCOPE_THIS_GPU &&
              kNow == v1::SCOPE_NOW);
static_assert(BitOf(Limiter::kWarps) == 1U << v1::LIMITER_WARPS &&
              BitOf(Limiter::kRegisters) == 1U << v1::LIMITER_REGISTERS &&
              BitOf(Limiter::kSharedMemory) == 1U << v1::LIMITER_SHARED_MEMORY &&
              BitOf(Limiter::kBlocks) == 1U << v1::LIMITER_BLOCKS &&
              BitOf(Limiter::kBarriers) == 1U << v1::LIMITER_BARRIERS);

constexpr std::array kWordings = {
#define RULE(code, stage, error, scope, occupancy, function, ...) wording::function,
#include "lib/policy/assess/rules.inc"
#undef RULE
};

int64_t Figure(uint64_t value) {
  return static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX));
}

void SetFigures(const AssessedLaunch& assessed, const Finding& finding, v1::Violation* violation) {
  violation->set_code(finding.code);
  violation->set_scope(ScopeOf(assessed.model, assessed.launch, finding));
  if (finding.requested == 0 && finding.limit == 0) return;
  // A carveout is the only figure that can be negative.
  violation->set_requested(finding.code == v1::CODE_SHARED_MEMORY_CARVEOUT
                               ? assessed.launch.shared_carveout_percent
                               : Figure(finding.requested));
  violation->set_limit(Figure(finding.limit));
}

}  // namespace

void WriteDecision(const AssessedLaunch& assessed, bool with_words, v1::Verdict* verdict) {
  const Assessment& assessment = assessed.assessment;
  verdict->set_decision(assessment.decision);
  if (!assessment.unknown_reason.empty()) verdict->set_reason(assessment.unknown_reason);
  if (!assessment.driver_error.empty()) verdict->set_driver_error(assessment.driver_error);
  for (const Finding& finding : assessment.findings()) {
    v1::Violation* violation = verdict->add_violations();
    SetFigures(assessed, finding, violation);
    if (!with_words) continue;
    Words words = kWordings[RowOf(finding.code)](assessed, finding);
    violation->set_message(std::move(words.message));
    violation->set_fix(std::move(words.fix));
  }
}

}  // namespace launchgate
