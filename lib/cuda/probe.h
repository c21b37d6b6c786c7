// What the driver says of a GPU without a context.
#pragma once

#include <string>
#include <vector>

#include "launchgate/v1/device.pb.h"
#include "lib/cuda/attributes.h"
#include "lib/cuda/driver.h"

namespace launchgate {

// By ordinal, as CUDA_VISIBLE_DEVICES takes them. None at all is an error.
absl::StatusOr<std::vector<std::string>> ListGpus(const Driver& driver);

// All but the ordinal, the driver's own version, the cluster table and what is derived.
absl::StatusOr<v1::CudaDeviceCaps> QueryCaps(const Driver& driver, CUdevice device);

absl::StatusOr<v1::ComputeMode> QueryComputeMode(const Driver& driver, CUdevice device);

// Two steps of QueryCaps, for figures that another process got from the driver.
void SetIdentity(std::string_view name, const CUuuid& uuid, v1::CudaDeviceCaps* caps);
void SetAttributes(const AttributeValues& values, v1::CudaDeviceCaps* caps);

}  // namespace launchgate
