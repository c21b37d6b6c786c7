#include "client/cli/render/verdict.h"

#include "absl/strings/str_format.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"
#include "lib/policy/warnings.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string_view ScopeText(v1::Scope scope) {
  switch (scope) {
    case v1::SCOPE_ANY_GPU:
      return ", on any GPU";
    case v1::SCOPE_THIS_GPU:
      return ", on this GPU";
    case v1::SCOPE_NOW:
      return ", only now";
    default:
      return "";
  }
}

std::string ResourcesText(const v1::Envelope& envelope) {
  std::string text = StrCat(Counted(envelope.registers_per_thread(), "register"), " a thread, ",
                            envelope.static_shared_bytes(), " static shared bytes");
  if (envelope.local_bytes_per_thread() != 0) {
    StrAppend(&text, ", ", envelope.local_bytes_per_thread(), " local bytes a thread");
  }
  return text;
}

std::string LimitsText(const v1::Envelope& envelope) {
  std::string text = StrCat(envelope.max_threads_per_block(), " threads, ",
                            envelope.max_dynamic_shared_bytes(), " dynamic shared bytes (",
                            envelope.max_dynamic_shared_bytes_opt_in(), " with opt-in)");
  if (envelope.max_cluster_size() > 1) {
    StrAppend(&text, ", clusters of ", envelope.max_cluster_size());
  }
  return text;
}

}  // namespace

std::string CountsText(const v1::DecisionCounts& counts) {
  return StrCat(counts.admitted(), " admitted, ", counts.rejected(), " rejected, ",
                counts.unknown(), " unknown");
}

std::string_view DecisionName(v1::Decision decision) {
  if (decision == v1::DECISION_ADMIT) return "ADMIT";
  return decision == v1::DECISION_REJECT ? "REJECT" : "UNKNOWN";
}

std::string DecisionWord(const v1::Verdict& verdict) {
  const v1::Warning* warning = SpoilingWarning(verdict);
  if (warning == nullptr || verdict.decision() != v1::DECISION_ADMIT)
    return Colored(verdict.decision(), DecisionName(verdict.decision()));
  return Colored(v1::DECISION_UNKNOWN,
                 warning->code() == v1::HAZARD_STUB ? "ADMIT (STUB!)" : "ADMIT (GRID SYNC!)");
}

std::string_view SourceText(v1::Source source) {
  if (source == v1::SOURCE_LIVE) return "live";
  return source == v1::SOURCE_RECORDED ? "recorded profile" : "published figures";
}

std::string DeviceText(const v1::Basis& basis) {
  return Printable(StrCat(basis.profile().empty() ? basis.device_uuid() : basis.profile(), " (",
                          basis.device_name(), ", ", SourceText(basis.source()), ")"));
}

std::string Percent(double fraction) { return absl::StrFormat("%.3g%%", fraction * 100); }

std::string LaunchText(const v1::Launch& launch) {
  if (launch.block().empty()) return "";
  std::string text = StrCat("grid ", ShapeText(ShapeOf(launch.grid())), ", block ",
                            ShapeText(ShapeOf(launch.block())));
  if (const Dim3 cluster = ShapeOf(launch.cluster()); cluster != kNoShape) {
    StrAppend(&text, ", cluster ", ShapeText(cluster));
  }
  if (launch.non_portable_cluster()) text += ", non-portable";
  if (launch.dynamic_shared_bytes() != 0) {
    StrAppend(&text, ", ", launch.dynamic_shared_bytes(), " dynamic shared bytes",
              launch.shared_opt_in() ? " with opt-in" : "");
  }
  if (launch.has_shared_limit_bytes())
    StrAppend(&text, ", a shared limit of ", launch.shared_limit_bytes());
  if (launch.cooperative()) text += ", cooperative";
  return text;
}

std::string OccupancyText(const v1::Verdict& verdict) {
  const v1::Occupancy& occupancy = verdict.occupancy();
  if (occupancy.blocks_per_sm() == 0) return "";
  std::string text = StrCat(Percent(occupancy.fraction()), ", ",
                            Counted(occupancy.blocks_per_sm(), "block"), " per SM");
  for (int i = 0; i < occupancy.limited_by_size(); ++i) {
    StrAppend(&text, i == 0 ? ", limited by " : " and ",
              EnumWords(v1::Limiter_Name(occupancy.limited_by(i)), "LIMITER_"));
  }
  return occupancy.confirmed() ? text + ", confirmed by the driver" : text;
}

Table Findings(const v1::Verdict& verdict) {
  Table rows;
  if (!verdict.reason().empty()) rows.push_back({"reason", Printable(verdict.reason())});
  for (const v1::Violation& violation : verdict.violations()) {
    rows.push_back(
        {"problem", StrCat(Printable(violation.message()), " [", v1::Code_Name(violation.code()),
                           ScopeText(violation.scope()), "]")});
    if (!violation.fix().empty()) rows.push_back({"  fix", Printable(violation.fix())});
  }
  if (!verdict.driver_error().empty()) {
    rows.push_back({"driver", Printable(verdict.driver_error())});
  }
  if (verdict.has_suggestion()) {
    const v1::Suggestion& suggestion = verdict.suggestion();
    rows.push_back({"try", StrCat(LaunchText(suggestion.launch()),
                                  suggestion.safe() ? " (safe for any kernel)"
                                                    : " (not safe for every kernel)")});
    for (const std::string& change : suggestion.changes()) rows.push_back({"", Printable(change)});
  }
  for (const v1::Warning& warning : verdict.warnings()) {
    if (SpoilsLaunch(warning.code())) {
      rows.push_back(
          {Colored(v1::DECISION_REJECT, "WARNING"),
           StrCat(Printable(warning.message()), " [", v1::Hazard_Name(warning.code()), "]")});
    } else {
      rows.push_back({"warning", Printable(warning.message())});
    }
  }
  return rows;
}

Table Figures(const v1::Verdict& verdict, const v1::Launch& launch) {
  Table rows;
  if (!launch.block().empty()) rows.push_back({"launch", LaunchText(launch)});
  if (verdict.envelope().max_threads_per_block() != 0) {
    rows.push_back({"kernel", ResourcesText(verdict.envelope())});
    rows.push_back({"at most", LimitsText(verdict.envelope())});
  }
  if (const std::string occupancy = OccupancyText(verdict); !occupancy.empty()) {
    rows.push_back({"occupancy", occupancy});
  }
  const v1::Residency& residency = verdict.residency();
  if (residency.resident_blocks() != 0) {
    const std::string clusters = residency.has_active_clusters()
                                     ? " in " + Counted(residency.active_clusters(), "cluster")
                                     : "";
    const double waves = verdict.occupancy().waves();
    rows.push_back(
        {"resident",
         StrCat("up to ", Counted(residency.resident_blocks(), "block"), clusters, " at once",
                waves > 1 ? absl::StrFormat(", so the grid is %.2f waves", waves) : "")});
  }
  if (residency.required_bytes() != 0) {
    rows.push_back({"memory", StrCat(HumanBytes(residency.required_bytes()),
                                     residency.available_bytes() != 0
                                         ? " of " + HumanBytes(residency.available_bytes())
                                         : "",
                                     " for globals and local memory")});
  }
  return rows;
}

std::string VerdictText(const v1::Verdict& verdict, const v1::Launch& launch) {
  Table rows = Findings(verdict);
  for (auto& row : Figures(verdict, launch)) rows.push_back(std::move(row));
  if (!verdict.summary().empty()) rows.push_back({"summary", Printable(verdict.summary())});
  return StrCat(DecisionWord(verdict), "  ", KernelTitle(verdict, launch), " on ",
                DeviceText(verdict.basis()), "\n", Aligned(rows, "  "));
}

std::string WholeVerdictText(const v1::Verdict& verdict) {
  return StrCat("\n", DecisionWord(verdict), "  as a whole on ", DeviceText(verdict.basis()), "\n",
                Aligned(Findings(verdict), "  "));
}

std::string KernelTitle(const v1::Verdict& verdict, const v1::Launch& launch) {
  return KernelTitle(launch.kernel().empty() ? verdict.kernel() : launch.kernel());
}

std::string KernelTitle(std::string_view name) {
  return name.empty() ? "the module" : Printable(name, 100);
}

}  // namespace launchgate::cli
