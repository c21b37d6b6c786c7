// Keeps the worst of several decisions or figures.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "lib/check/roles.h"

namespace launchgate {

// Gives a Fit or a Placement this decision and reason, unless it already has one as bad.
template <typename Outcome>
void Worsen(v1::Decision decision, std::string_view reason, Outcome* outcome) {
  if (Severity(decision) <= Severity(outcome->decision)) return;
  outcome->decision = decision;
  outcome->reason = reason;
}

template <typename Number>
void Lower(const std::optional<Number>& value, std::optional<Number>* least) {
  if (value.has_value()) *least = std::min(*value, least->value_or(*value));
}

}  // namespace launchgate
