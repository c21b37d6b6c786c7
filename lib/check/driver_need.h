// The oldest driver that code loads with.
#pragma once

#include <string>

#include "launchgate/v1/check.pb.h"

namespace launchgate {

struct DriverNeed {
  enum Cause : uint8_t { kToolkit, kRuntime, kZstd, kPtx, kGpu };

  // Takes the other need if it is of a newer driver.
  void Raise(const DriverNeed& other) {
    if (other.cuda > cuda) *this = other;
  }
  v1::DriverNeed ToMessage() const;

  // A CUDA release as major * 10 + minor; 0 where nothing is known.
  int cuda = 0;
  Cause cause = kToolkit;
  // Of the toolkit, the runtime, the PTX or the GPU.
  int version = 0;
  // Null for a GPU's own need.
  const v1::Part* part = nullptr;
};

// A cubin loads with any driver of its toolkit's major release.
DriverNeed NeedOfToolkit(const v1::Part& part, int toolkit);
DriverNeed NeedOfImage(const v1::Part& part, const v1::ImageFacts& image);
DriverNeed NeedOfRuntime(const v1::Part& part);
DriverNeed NeedOfGpu(int compute_capability);

// Takes of each fatbin with kernels the image that asks least.
DriverNeed LeastNeedOfPart(const v1::Part& part);

}  // namespace launchgate
