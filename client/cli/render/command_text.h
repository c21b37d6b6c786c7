// What the commands devices, inspect, place, audit and run print for a person. json.h is for
// programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launchgate/audit.h"
#include "launchgate/v1/report.pb.h"
#include "launchgate/v1/run.pb.h"

namespace launchgate::cli {

// A block for each device, then the node's name and fingerprint.
std::string NodeText(const v1::ListDevicesResponse& node);

// A row for each profile.
std::string ProfilesText(const v1::ListDevicesResponse& all);

// A row for each device, with its state.
std::string StatesText(const google::protobuf::RepeatedPtrField<v1::Device>& devices);

// Whether a module loads on one device, its images, and a table of its kernels.
std::string InspectionText(std::string_view path, const v1::Inspection& inspection);

// The targets and kernels of each part of a workload that holds only facts.
std::string PartsText(const v1::Report& report);

// "8 x NVIDIA L4", or "NVIDIA L4, driver 580" where no daemon counted them.
std::string GpusText(const Placement& placement);

// A line for each note.
std::string NotesText(std::span<const std::string> notes);

// A row for each node or kind of node, and the counts of nodes below.
std::string RankingText(const std::vector<Placement>& placements);

// A line that names the nodes which are not chosen because they are unknown; empty for none.
std::string LeftOutText(const std::vector<Placement>& placements, const NodeChoice& choice);

// A heading, the notes, and the ranking of the nodes that the pod may use.
std::string PodText(const Pod& pod, const PlacedJob& job, const PodPlacement& placed);

// "at risk"
std::string_view OutlookName(Outlook outlook);

// A row for each owner, and the counts below.
std::string AuditText(const std::vector<AuditRow>& rows);

// The end of a traced job. The text is not coloured, since standard error may be a log.
std::string RunSummaryText(const v1::RunReport& report, bool verbose);

}  // namespace launchgate::cli
