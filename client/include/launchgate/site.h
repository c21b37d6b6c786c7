// A site file lists a fleet's kinds of node, so that no daemon need be asked. docs/site-file.md has
// the format.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launchgate/place.h"

namespace launchgate {

struct SiteKind {
  std::string name;
  // One of each model, with the kind's driver and processor. Their profile is the kind's name.
  std::vector<v1::Device> devices;
  LabelMap labels;
  // The Slurm features that select the kind: alternatives, each of which is features that a node
  // must all have. Empty if the file gives none.
  std::vector<std::vector<std::string>> slurm;
  // Other features that some of its nodes have.
  std::vector<std::string> slurm_features;
};

struct SiteFile {
  std::vector<SiteKind> kinds;
};

// "-" is standard input. A profile's path is relative to the site file.
absl::StatusOr<SiteFile> ReadSiteFile(const std::string& path);

// The devices of all kinds, for Client::ForDevices.
std::vector<v1::Device> DevicesOfSite(const SiteFile& site);

void AddSite(const SiteFile& site, Inventory* inventory);

// A feature that no site defines. Slurm refuses a job with this constraint, where an empty one
// would let the job run on any node.
inline constexpr std::string_view kNoFittingNode = "launchgate_no_fitting_node";

struct SlurmConstraint {
  // The value of sbatch's --constraint. Never empty.
  std::string expression;
  // About kinds that take the job, and that the expression leaves out.
  std::vector<std::string> warnings;
};

// Selects the site's kinds that take the job, and is kNoFittingNode if none does. `own` is the
// user's constraint, which then has to hold too. It is an error if Slurm cannot express the answer.
absl::StatusOr<SlurmConstraint> ConstraintFor(const SiteFile& site,
                                              std::span<const Placement> placements,
                                              bool allow_unknown, std::string_view own = "");

struct SiteDraft {
  std::string yaml;
  // What a person has to fill in. Each is also a comment in the file.
  std::vector<std::string> open_points;
};

// From the output of `scontrol show nodes`. `driver` is for the nodes whose features name none, and
// may be empty.
absl::StatusOr<SiteDraft> DraftSiteFile(std::string_view scontrol, std::string_view driver);

}  // namespace launchgate
