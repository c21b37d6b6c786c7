#pragma once

#include "launchgate/v1/device.pb.h"

namespace launchgate {

// NVIDIA's device plugin gives each pod a whole percentage of the GPU.
inline constexpr int kMostMpsReplicas = 100;

// Makes a device what one pod sees of it, where the device plugin's MPS shares it among `replicas`
// pods. It leaves alone a MIG instance, which the plugin does not share so, and a device that is
// a share already.
void ApplyMpsShare(int replicas, v1::Device* device);

}  // namespace launchgate
