// Slurm reads a constraint from left to right, with no precedence of & over |, and allows one level
// of parentheses.

#include "client/fleet/site/slurm_constraint.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/fleet/worst.h"
#include "launchgate/site.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

using absl::StrCat;
using Features = std::vector<std::string>;

bool SomeNodeMayHave(const SiteKind& kind, const Features& wanted) {
  std::set<std::string> features(kind.slurm_features.begin(), kind.slurm_features.end());
  for (const Features& alternative : kind.slurm) {
    features.insert(alternative.begin(), alternative.end());
  }
  return std::ranges::all_of(wanted, [&](const std::string& f) { return features.contains(f); });
}

absl::StatusOr<std::string> BothOf(std::string_view own, const std::string& ours) {
  const auto cannot = [&](std::string_view why) {
    return absl::InvalidArgumentError(
        StrCat("Slurm cannot join the constraint ", own, " with ", ours, ": ", why));
  };
  const auto is_nested = [](std::string_view text) {
    return text.find_first_of("([") != std::string_view::npos;
  };
  const auto enclosed = [](std::string_view text) {
    return absl::StrContains(text, '|') ? StrCat("(", text, ")") : std::string(text);
  };
  if (absl::StrContains(own, '*')) return cannot("a count makes the other features optional");
  if (!is_nested(ours)) return StrCat(is_nested(own) ? own : enclosed(own), "&", enclosed(ours));
  if (!is_nested(own)) return StrCat(ours, "&", enclosed(own));
  return cannot("both have parentheses");
}

}  // namespace

std::string SlurmExpression(const std::vector<Features>& alternatives) {
  return absl::StrJoin(alternatives, "|", [&](std::string* text, const Features& features) {
    const std::string all = absl::StrJoin(features, "&");
    *text += features.size() > 1 && alternatives.size() > 1 ? StrCat("(", all, ")") : all;
  });
}

absl::StatusOr<SlurmConstraint> ConstraintFor(const SiteFile& site,
                                              std::span<const Placement> placements,
                                              bool allow_unknown, std::string_view own) {
  std::vector<const SiteKind*> taken;
  std::vector<const SiteKind*> refused;
  for (const SiteKind& kind : site.kinds) {
    const bool takes = std::ranges::any_of(placements, [&](const Placement& placement) {
      return placement.source == KindSource::kSiteFile && placement.address == kind.name &&
             IsAccepted(placement.decision, allow_unknown);
    });
    (takes ? taken : refused).push_back(&kind);
  }
  SlurmConstraint constraint{std::string(kNoFittingNode)};
  if (taken.empty()) return constraint;
  std::vector<Features> alternatives;
  for (const SiteKind* kind : taken) {
    if (kind->slurm.empty()) {
      constraint.warnings.push_back(
          StrCat(kind->name, " is left out, since the site file gives it no slurm feature"));
    }
    for (const Features& features : kind->slurm) {
      const auto shares = std::ranges::find_if(
          refused, [&](const SiteKind* other) { return SomeNodeMayHave(*other, features); });
      if (shares != refused.end()) {
        constraint.warnings.push_back(StrCat(kind->name, " is left out, since ",
                                             SlurmExpression({features}), " would also select ",
                                             (*shares)->name));
      } else if (std::ranges::count(alternatives, features) == 0) {
        alternatives.push_back(features);
      }
    }
  }
  if (alternatives.empty()) {
    return absl::FailedPreconditionError(StrCat("no feature selects only nodes that take the job: ",
                                                absl::StrJoin(constraint.warnings, "; ")));
  }
  constraint.expression = SlurmExpression(alternatives);
  own = absl::StripAsciiWhitespace(own);
  if (own.starts_with('(') && own.find(')') == own.size() - 1) own = own.substr(1, own.size() - 2);
  if (own.empty() || own == constraint.expression) return constraint;
  ABSL_ASSIGN_OR_RETURN(constraint.expression, BothOf(own, constraint.expression));
  return constraint;
}

}  // namespace launchgate
