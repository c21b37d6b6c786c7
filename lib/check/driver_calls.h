// Which CUDA release brought each call of the driver.
#pragma once

#include <string_view>

#include "launchgate/v1/workload.pb.h"

namespace launchgate {

struct DriverCall {
  std::string_view symbol;
  // Major * 10 + minor.
  int cuda = 0;
};

// The newest call that a part imports. Empty if each is from CUDA 11.0 or before, or is not known.
DriverCall NewestDriverCall(const v1::Part& part);

}  // namespace launchgate
