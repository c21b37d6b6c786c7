// Verdicts in words. Everything returned is printable.
#pragma once

#include <string>
#include <string_view>

#include "client/cli/render/terminal.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// "3 admitted, 1 rejected, 0 unknown"
std::string CountsText(const v1::DecisionCounts& counts);

// "ADMIT", "REJECT" or "UNKNOWN".
std::string_view DecisionName(v1::Decision decision);
// The decision's name in colour. An admit is marked if the launch will not do its work.
std::string DecisionWord(const v1::Verdict& verdict);

// "recorded profile"
std::string_view SourceText(v1::Source source);

// "h100-sxm (NVIDIA H100 80GB HBM3, recorded profile)"
std::string DeviceText(const v1::Basis& basis);

// "37.5%"
std::string Percent(double fraction);

// "grid [8, 1, 1], block [128, 1, 1], cooperative"
std::string LaunchText(const v1::Launch& launch);

// "50%, 8 blocks per SM, limited by registers"; empty where the occupancy is not known.
std::string OccupancyText(const v1::Verdict& verdict);

// A row for the reason, each violation and its fix, the suggestion and each warning.
Table Findings(const v1::Verdict& verdict);

// A row for each of the launch, the kernel, its limits, occupancy and memory, where known.
Table Figures(const v1::Verdict& verdict, const v1::Launch& launch);

// A verdict's headline, findings, figures and summary.
std::string VerdictText(const v1::Verdict& verdict, const v1::Launch& launch);

// A verdict on a whole workload, to follow the verdicts on its launches.
std::string WholeVerdictText(const v1::Verdict& verdict);

// The kernel's name as the user gave it, or else its entry name.
std::string KernelTitle(const v1::Verdict& verdict, const v1::Launch& launch);

// A kernel's name, cut to fit a line.
std::string KernelTitle(std::string_view name);

}  // namespace launchgate::cli
