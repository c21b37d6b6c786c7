#include "lib/check/roles.h"

#include <algorithm>
#include <array>

namespace launchgate {
namespace {

enum class Counting : uint8_t {
  kAlways,
  kNever,
  kIfRejected,
  // Unless the part was recorded on another architecture, and says nothing of this one.
  kIfEvidence,
  // If a cubin of the part loads; if a cubin or PTX does.
  kIfNative,
  kIfCodeLoads,
};

struct RoleRow {
  Counting counting;
  // By GapKind less one, and then for a part in which no kernel works.
  std::array<Effect, v1::GapKind_ARRAYSIZE> effects;
};

const RoleRow& RowFor(Role role) {
  constexpr Effect W = Effect::kWarning;
  constexpr Effect U = Effect::kUnknown;
  constexpr Effect F = Effect::kFailsPart;
  constexpr Effect R = Effect::kRejectsWorkload;
  static constexpr std::array kRows = {
#define ROLE(role, counting, ...) RoleRow{Counting::counting, std::to_array({__VA_ARGS__})},
#include "lib/check/roles.inc"
  };
  return kRows[static_cast<size_t>(role)];
}

}  // namespace

Effect EffectOf(Role role, v1::GapKind kind, bool strict) {
  // A newer daemon can send a kind that has no column here.
  if (kind == v1::GAP_KIND_UNSPECIFIED || !v1::GapKind_IsValid(kind)) return Effect::kUnknown;
  if (strict && kind != v1::GAP_KIND_NOT_KNOWN) return Effect::kRejectsWorkload;
  return RowFor(role).effects[kind - 1];
}

Effect EffectOfNoWorkingKernel(Role role, bool strict) {
  return strict ? Effect::kRejectsWorkload : RowFor(role).effects.back();
}

v1::Decision DecisionOf(Effect effect) {
  if (effect == Effect::kWarning) return v1::DECISION_ADMIT;
  return effect == Effect::kUnknown ? v1::DECISION_UNKNOWN : v1::DECISION_REJECT;
}

v1::Decision UsualDecisionOf(v1::GapKind kind) {
  return DecisionOf(EffectOf(Role::kOrdinary, kind, /*strict=*/false));
}

bool Counts(Role role, const v1::PartCheck& part, bool strict) {
  const Counting counting = RowFor(role).counting;
  if (counting == Counting::kIfEvidence) return !part.no_evidence();
  if (part.decision() == v1::DECISION_REJECT && (strict || counting == Counting::kIfRejected)) {
    return true;
  }
  if (counting == Counting::kIfNative) return part.native();
  if (counting == Counting::kIfCodeLoads) return part.native() || part.jit_bytes() != 0;
  return counting == Counting::kAlways;
}

void Tally::Add(Effect worst_of_part) {
  mildest_ = std::min(mildest_, worst_of_part);
  worst_ = std::max(worst_, worst_of_part);
}

v1::Decision Tally::decision() const {
  const bool only_some_fail = worst_ == Effect::kFailsPart && mildest_ != Effect::kFailsPart;
  return empty() || only_some_fail ? v1::DECISION_UNKNOWN : DecisionOf(worst_);
}

}  // namespace launchgate
