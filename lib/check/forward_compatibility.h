// NVIDIA's cuda-compat package, with which a container brings a newer libcuda than its node has.
#pragma once

#include "launchgate/v1/device.pb.h"

namespace launchgate {

// Whether NVIDIA supports the package of one CUDA release over the driver of an older one on this
// GPU. A job may run even without that support.
bool CompatIsSupported(const v1::Device& device, int node_cuda, int compat_cuda);

}  // namespace launchgate
