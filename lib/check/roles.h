// How gaps become decisions: each part has one role, and roles.inc has a row for each role.
#pragma once

#include <cstdint>

#include "launchgate/v1/check.pb.h"
#include "launchgate/v1/verdict.pb.h"

namespace launchgate {

// An admit is best, and a reject is worse than an unknown.
inline int Severity(v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT) return 0;
  return decision == v1::DECISION_REJECT ? 2 : 1;
}

inline v1::Decision Worse(v1::Decision a, v1::Decision b) {
  return Severity(b) > Severity(a) ? b : a;
}

enum class Role : uint8_t {
#define ROLE(role, ...) role,
#include "lib/check/roles.inc"
};

// What a gap does, from the mildest on. roles.inc writes these as W, U, F and R.
enum class Effect : uint8_t { kWarning, kUnknown, kFailsPart, kRejectsWorkload };

// With `strict`, every gap but GAP_KIND_NOT_KNOWN rejects the workload.
Effect EffectOf(Role role, v1::GapKind kind, bool strict);
Effect EffectOfNoWorkingKernel(Role role, bool strict);

// The decision on a part whose worst gap has this effect.
v1::Decision DecisionOf(Effect effect);

// The decision that a gap gives an ordinary part. Gaps are sorted and labelled by it.
v1::Decision UsualDecisionOf(v1::GapKind kind);

// Whether a part bears on the workload's decision for one GPU.
bool Counts(Role role, const v1::PartCheck& part, bool strict);

// Adds up the parts that count into the workload's decision, which is unknown if there are none.
class Tally {
 public:
  void Add(Effect worst_of_part);
  bool empty() const { return mildest_ > worst_; }
  v1::Decision decision() const;

 private:
  Effect mildest_ = Effect::kRejectsWorkload;
  Effect worst_ = Effect::kWarning;
};

}  // namespace launchgate
