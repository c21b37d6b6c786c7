// Nodes that would answer alike, so that only one of them is asked.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "launchgate/place.h"

namespace launchgate {

struct Group {
  // Nodes of one fingerprint have the same kinds of GPU, in any number and order.
  using GpuKind = std::pair<std::string, int>;

  // Takes in the job's result on one member's devices.
  void SetFits(const v1::ListDevicesResponse& node, std::span<const Fit> fits);

  // Starts from that result, then applies a member's own state and free memory.
  void Decide(Placement* member) const;

  std::vector<Placement*> members;
  absl::Status status = absl::UnavailableError("no node of this kind has all of its GPUs usable");
  Fit fit;
  std::map<GpuKind, Fit> fit_by_kind;
};

// Leaves out the nodes that did not answer.
std::vector<Group> MakeGroups(std::span<Placement> placements);

// Tells each node what those of its fingerprint said, since one label selects them all.
void ShareAmongFingerprints(std::span<Placement> placements);

}  // namespace launchgate
