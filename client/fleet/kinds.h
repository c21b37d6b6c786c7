// Steps that the sources of an inventory share.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "launchgate/place.h"

namespace launchgate {

// Replaces the devices' own driver with one that has not been seen on them, such as "535.183".
absl::Status StateDriver(std::string_view driver, std::span<v1::Device> devices);

// The devices as one node's, numbered from 0.
v1::ListDevicesResponse NodeOfDevices(std::vector<v1::Device> devices);

// The labels that the daemon writes for these GPUs, and the processor's label.
LabelMap LabelsFromDaemon(const v1::ListDevicesResponse& gpus);

// A node of a kind that has devices, with the labels that follow from those.
FleetNode AssumedNode(const NodeKind& kind);

// An unknown placement for each kind, in the inventory's order.
std::vector<Placement> Unjudged(const Inventory& inventory);

// Sorts placements as Place returns them.
void Rank(std::span<Placement> placements);

// A client that gives up at `deadline`, and does not wait for a daemon that is down.
absl::StatusOr<Client> ConnectOnce(const std::string& address, ClientOptions options,
                                   std::chrono::steady_clock::time_point deadline);

}  // namespace launchgate
