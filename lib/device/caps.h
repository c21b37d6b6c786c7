#pragma once

#include <string>

#include "absl/status/status.h"
#include "google/protobuf/repeated_ptr_field.h"
#include "launchgate/v1/device.pb.h"
#include "launchgate/v1/launch.pb.h"

namespace launchgate {

// Checks capabilities, then fills in `derived`. No figure is invented. Published figures may
// lack the SM count and the memory, and a verdict that rests on those is then unknown.
absl::Status CompleteCaps(v1::Source source, v1::CudaDeviceCaps* caps);

// Sets the limits that all GPUs of the capability share. For a capability that is not in the table
// of architectures they are those of the one before it, and the rules do not reject by them.
void SetArchitectureLimits(v1::CudaDeviceCaps* caps);

// NVIDIA's device plugin gives each pod a whole percentage of the GPU.
inline constexpr int kMostMpsReplicas = 100;

// Reduces a device to what one pod sees, where the device plugin shares the GPU among `replicas`
// pods with MPS. A MIG instance, which the plugin never shares with MPS, is left alone, and so is a
// device that is a share already.
void ApplyMpsShare(int replicas, v1::Device* device);

// What the driver compiles PTX for, such as "sm_90a".
std::string PtxTarget(int compute_capability);

// The launch, with the device's stated driver if the launch names none.
v1::Launch WithStatedDriver(const v1::Device& device, v1::Launch launch);

// Whether a device in this state gets verdicts.
bool IsUsable(const v1::Device& device);
std::string WhyUnusable(const v1::Device& device);

// Completes a device whose context failed with the cluster table that was measured on it before,
// if nothing else about it has changed.
void KeepClusterTable(const v1::Device& before, v1::Device* now);

// A hash of the capabilities that verdicts depend on, over the kinds of GPU that a node has. The
// hash leaves out the cards' identities and number, and fits in a Kubernetes label. Empty while a
// device's capabilities are incomplete.
std::string Fingerprint(const google::protobuf::RepeatedPtrField<v1::Device>& devices);

}  // namespace launchgate
