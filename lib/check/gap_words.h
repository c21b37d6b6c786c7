// Words a gap and its fix, for one part on one GPU or for many that share the gap.
#pragma once

#include <span>
#include <string>

#include "launchgate/v1/check.pb.h"

namespace launchgate {

// One gap of one part on one GPU.
struct GapSite {
  const v1::Gap* gap = nullptr;
  const v1::Part* part = nullptr;
  // CUDA releases: the part's, and the driver's. 0 where one is not known.
  int toolkit = 0;
  int driver = 0;
  int compute_capability = 0;
};

// Whether the gap's message names the GPU, so that GapMessage words it anew for several.
bool NamesItsGpu(const v1::Gap& gap);

// The sites are not empty, and their gaps have one kind or one newer driver closes them all. Where
// the gaps name no GPU and say the same, or have no remedy, these give the first gap's words. A fix
// has a line for each remedy that the sites need.
std::string GapMessage(std::span<const GapSite> sites);
std::string GapFix(std::span<const GapSite> sites);

// Sets the message and the fix of one part's gap on one GPU. The other arguments are a GapSite's.
void WordGap(const v1::Part& part, int toolkit, int driver, int compute_capability, v1::Gap* gap);

// Whether people install the part, and cannot be told to rebuild it.
bool IsInstalled(const v1::Part& part);

// The CUDA release of the oldest driver that closes all these gaps; 0 if no driver closes any.
int DriverThatCloses(std::span<const GapSite> sites);

}  // namespace launchgate
