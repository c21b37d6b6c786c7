// Keeps the worst of several decisions or figures.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "lib/check/roles.h"

namespace launchgate {

inline bool IsAccepted(v1::Decision decision, bool allow_unknown) {
  return decision == v1::DECISION_ADMIT || (allow_unknown && decision == v1::DECISION_UNKNOWN);
}

template <typename Number>
void Lower(const std::optional<Number>& value, std::optional<Number>* least) {
  if (value.has_value()) *least = std::min(*value, least->value_or(*value));
}

// Gives a Fit or a Placement this decision and reason, unless it already has one as bad.
template <typename Outcome>
void Worsen(v1::Decision decision, std::string_view reason, Outcome* outcome) {
  if (Severity(decision) <= Severity(outcome->decision)) return;
  outcome->decision = decision;
  outcome->reason = reason;
  outcome->fix.clear();
  outcome->codes.clear();
}

// The same with another outcome's decision, reason, fix and codes. `prefix` starts the reason.
template <typename Other, typename Outcome>
void WorsenBy(const Other& other, std::string_view prefix, Outcome* outcome) {
  Lower(other.working_share, &outcome->working_share);
  if (outcome->warning.empty()) outcome->warning = other.warning;
  if (Severity(other.decision) <= Severity(outcome->decision)) return;
  Worsen(other.decision, absl::StrCat(prefix, other.reason), outcome);
  outcome->fix = other.fix;
  outcome->codes = other.codes;
}

}  // namespace launchgate
