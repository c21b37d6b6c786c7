// Where in a fleet does a job run?
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/client.h"
#include "launchgate/evaluate.h"

namespace launchgate {

// How all of a job's launches fit one idle GPU.
struct Fit {
  // Takes in one launch's verdict. `what` names the launch in a reason, and may be empty.
  // `sm_share` is the part of the GPU's SMs that the launch's `sm_count` gives it.
  void Add(const v1::Verdict& verdict, std::string_view what, double sm_share = 1);

  // The worst, where a reject is worse than an unknown.
  v1::Decision decision = v1::DECISION_ADMIT;
  // For the first launch with that decision, unless it is an admit.
  std::string reason;
  // The most that one launch needs for globals and local memory.
  uint64_t required_bytes = 0;
  // The lowest. Absent where no verdict had one.
  std::optional<double> occupancy;
  // For the first launch that the driver takes and that will not do its work, such as a stub's.
  std::string warning;
  // As `required_bytes`, if local memory is reserved only for a launch's share of the SMs.
  std::optional<uint64_t> least_required_bytes;
};

// Asks one node, and gives a Fit for each of its devices, in order. Called from many threads, once
// for the nodes that have the same GPUs and settings, unless it fails. INVALID_ARGUMENT that names
// no limit says that the job itself is wrong.
using Job = std::function<absl::StatusOr<std::vector<Fit>>(const Client& client,
                                                           const v1::ListDevicesResponse& node)>;

Job LaunchJob(Module module, v1::Launch launch);
// Items index into `modules`. Their `device` is ignored.
Job BatchJob(std::vector<Module> modules, std::vector<v1::BatchItem> items);
// Anything that launchgate/workload.h reads. A workload that holds only facts is judged in this
// process, from the nodes' lists of devices; the nodes only compile its named modules.
Job WorkloadJob(Workload workload);

struct PlaceOptions {
  // Daemons, as Client::Connect takes them.
  std::vector<std::string> nodes;
  // Built-in or saved profiles, each standing for a pool of nodes that need not be up.
  std::vector<std::string> pools;
  // For all of the nodes and pools together.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  // How many nodes are asked at once.
  size_t parallelism = 128;
  // TLS settings. Its time limits are not used.
  ClientOptions client;
  LocalOptions local;
};

// Further ways to name a fleet's nodes.
struct FleetSources {
  // A file with one address a line, in which # starts a comment. "-" is standard input.
  std::string nodes_file;
  // Each is NAME:PORT, and stands for every address of that name.
  std::vector<std::string> dns;
};

// Adds the sources' nodes to the options, replaces the pool "all" with each built-in profile, and
// drops repeats. Where one DNS name is the only source of nodes, TLS checks certificates against
// it.
absl::StatusOr<PlaceOptions> DiscoverFleet(PlaceOptions options, const FleetSources& sources);

struct Placement {
  // Its kind of node takes the job, but it is busy, drained or unhealthy.
  bool RefusesForNow() const { return fingerprint_fits && decision != v1::DECISION_ADMIT; }

  // One of PlaceOptions' nodes or pools.
  std::string address;
  bool is_pool = false;
  // Empty where the node did not answer.
  v1::ListDevicesResponse node;
  // An admit holds for every GPU of the node, since a pod can be given any of them.
  v1::Decision decision = v1::DECISION_UNKNOWN;
  std::string reason;
  // Nodes of this fingerprint take the job, though this one may be busy, drained or unhealthy.
  bool fingerprint_fits = false;
  // The lowest of any launch on any GPU, and the least of any GPU.
  std::optional<double> occupancy;
  std::optional<uint64_t> free_memory_bytes;
  // As in Fit.
  std::string warning;
  // The decision for an idle node of its kind; unspecified where none of them judged the job.
  v1::Decision kind_decision = v1::DECISION_UNSPECIFIED;
};

// Every node and pool, best first: those that take the job, then the unknown, then those that
// refuse; among equals, those with no warning, then nodes before pools, then by occupancy, then by
// free memory. A node that is slow or down, or whose limits the job passes, is unknown. It is an
// error if the job or a pool's profile is wrong.
absl::StatusOr<std::vector<Placement>> Place(const Job& job, const PlaceOptions& options);

}  // namespace launchgate
