#pragma once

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

}  // namespace launchgate
