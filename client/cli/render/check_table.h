// The table of a workload's report: a row for each package or loose part, a column for each GPU.
#pragma once

#include <string>
#include <vector>

#include "client/cli/render/check_page.h"
#include "client/cli/render/gpu_notes.h"

namespace launchgate::cli {

// Sets the page's folder, table and footnotes.
void AddCheckTable(const v1::CheckReport& report, const GpuNotes& gpus, bool verbose,
                   CheckPage* page);

// A part's path, less the page's folder.
std::string PartName(const v1::PartSummary& part, const CheckPage& page);

}  // namespace launchgate::cli
