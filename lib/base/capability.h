#pragma once

#include "launchgate/v1/device.pb.h"

namespace launchgate {

// The compute capability as major * 10 + minor.
inline int CapabilityOf(const v1::CudaDeviceCaps& caps) {
  return caps.compute_major() * 10 + caps.compute_minor();
}

}  // namespace launchgate
