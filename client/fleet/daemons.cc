// What placement asks of daemons besides the job: their devices before, and a log line after.

#include <algorithm>

#include "client/fleet/kinds.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace launchgate {
namespace {

// Listing devices takes a daemon no work, so one that needs longer is of no use to a scheduler.
constexpr std::chrono::milliseconds kLongestListing = std::chrono::seconds(5);
constexpr std::chrono::milliseconds kLongestLogging = std::chrono::seconds(1);

absl::Status ListPool(const LocalOptions& options, NodeKind* pool) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Client::ForProfiles({pool->name}, options));
  ABSL_ASSIGN_OR_RETURN(pool->gpus, client.ListDevices());
  pool->gpus.clear_node_name();
  if (!pool->gpus.fingerprint().empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the profile ", pool->name,
                   " was saved while a fault hid some capabilities, and so has no fingerprint to "
                   "select nodes by; save it again"));
}

absl::Status ListDaemon(const PlaceOptions& options, Clock::time_point deadline, NodeKind* node) {
  ClientOptions settings = options.client;
  settings.timeout = options.timeout;
  ABSL_ASSIGN_OR_RETURN(
      const Client client,
      ConnectOnce(node->name, settings, std::min(deadline, Clock::now() + kLongestListing)));
  absl::StatusOr<v1::ListDevicesResponse> listed = client.ListDevices();
  if (!listed.ok()) {
    node->doubt = listed.status().message();
  } else if (listed->devices().empty()) {
    node->doubt = "the daemon lists no GPU";
  } else {
    node->gpus = *std::move(listed);
  }
  return absl::OkStatus();
}

v1::ReportPlacementRequest SummaryOf(std::span<const Placement> placements) {
  v1::ReportPlacementRequest report;
  const v1::DecisionCounts counts = CountNodes(placements);
  report.set_admitted(counts.admitted());
  report.set_rejected(counts.rejected());
  report.set_unknown(counts.unknown());
  if (placements.empty()) {
    report.set_decision(v1::DECISION_REJECT);
    report.set_reason("the job may use none of the nodes");
    return report;
  }
  const Placement& best = placements.front();
  report.set_decision(best.decision);
  report.set_best_node(Printable(NodeName(best)));
  report.set_reason(Printable(best.reason, 1000));
  for (const v1::Code code : best.codes) report.add_codes(code);
  return report;
}

}  // namespace

absl::StatusOr<Client> ConnectOnce(const std::string& address, ClientOptions options,
                                   Clock::time_point deadline) {
  options.deadline = deadline;
  options.reconnect_for = {};
  return Client::Connect(address, options);
}

absl::StatusOr<Inventory> ListFleet(const PlaceOptions& options) {
  // Half of the time is kept for the job itself.
  const Clock::time_point deadline = Clock::now() + options.timeout / 2;
  Inventory inventory;
  std::vector<NodeKind>& kinds = inventory.kinds;
  for (const std::string& node : options.nodes) kinds.push_back({KindSource::kDaemon, node});
  for (const std::string& pool : options.pools) {
    kinds.push_back({KindSource::kPool, pool});
    ABSL_RETURN_IF_ERROR(ListPool(options.local, &kinds.back()));
  }
  std::vector<absl::Status> listed(options.nodes.size());
  ParallelFor(listed.size(), options.parallelism,
              [&](size_t i) { listed[i] = ListDaemon(options, deadline, &kinds[i]); });
  for (const absl::Status& status : listed) ABSL_RETURN_IF_ERROR(status);
  for (NodeKind& kind : kinds) {
    if (!kind.gpus.devices().empty()) kind.nodes = {std::make_shared<FleetNode>(AssumedNode(kind))};
  }
  return inventory;
}

void LogPlacement(std::span<const Placement> placements, const Inventory& inventory,
                  const ClientOptions& options) {
  const v1::ReportPlacementRequest report = SummaryOf(placements);
  const Clock::time_point deadline = Clock::now() + kLongestLogging;
  // The best node's own daemon comes first.
  std::vector<const NodeKind*> kinds;
  if (!placements.empty()) kinds.push_back(&inventory.kinds.at(placements.front().kind));
  for (const NodeKind& kind : inventory.kinds) kinds.push_back(&kind);
  for (const NodeKind* kind : kinds) {
    if (kind->source != KindSource::kDaemon || kind->gpus.devices().empty()) continue;
    const absl::StatusOr<Client> client = ConnectOnce(kind->name, options, deadline);
    const absl::Status status = client.ok() ? client->ReportPlacement(report) : client.status();
    // After any other failure, the line may have been written.
    if (!absl::IsUnavailable(status) && !absl::IsUnimplemented(status)) return;
    if (Clock::now() >= deadline) return;
  }
}

}  // namespace launchgate
