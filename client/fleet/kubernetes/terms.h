// Chooses the requirements on nodes that select those which take a job.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "launchgate/kubernetes.h"
#include "lib/check/job_support.h"

namespace launchgate {

using LabelValues = std::set<std::string>;

// No daemon runs on an older driver, and GPU Feature Discovery needs one as new.
inline constexpr int kOldestLabelledCuda = 110;

inline NodeRequirement In(std::string key, const LabelValues& values) {
  return {std::move(key), "In", {values.begin(), values.end()}};
}

inline NodeRequirement NotIn(std::string key, const LabelValues& values) {
  return {std::move(key), "NotIn", {values.begin(), values.end()}};
}

// The rows of the choice's support for the job's processors. Empty if nodes are not selected by
// capability.
std::vector<JobSupport::Row> SupportRows(const NodeChoice& choice);

// Whether the choice takes the row's GPU with some driver.
bool TakesWithSomeDriver(const NodeChoice& choice, const JobSupport::Row& row);

// The nodes that are not taken, and that a selection by kind could still let in.
std::vector<const Placement*> LeftOutOneByOne(std::span<const Placement> placements,
                                              const NodeChoice& choice);

// On the daemon's labels. With no choice of node, there is one term, which matches none.
std::vector<NodeTerm> DaemonTerms(std::span<const Placement> placements, const NodeChoice& choice);

// On the labels that a cluster has with no daemon.
absl::StatusOr<NodeTerm> ClusterTerm(std::span<const Placement> placements,
                                     const NodeChoice& choice, std::vector<std::string>* warnings);

// AffinityFor on the daemon's labels, which cannot fail.
NodeAffinity DaemonAffinity(std::span<const Placement> placements, const NodeChoice& choice);

// Keeps the worse of two choices for each GPU, driver and processor.
void Intersect(const NodeChoice& other, NodeChoice* choice);

}  // namespace launchgate
