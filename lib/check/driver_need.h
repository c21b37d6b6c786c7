// Works out the oldest driver that can load some code.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "launchgate/v1/check.pb.h"

namespace launchgate {

struct DriverNeed {
  enum Cause : uint8_t { kToolkit, kRuntime, kDriverCall, kCompiler, kZstd, kPtx, kGpu };

  // Becomes `other` if that needs a newer driver.
  void Raise(const DriverNeed& other) {
    if (other.cuda > cuda) *this = other;
  }
  v1::DriverNeed ToMessage() const;

  // A CUDA release as major * 10 + minor; 0 where nothing is known.
  int cuda = 0;
  Cause cause = kToolkit;
  // The version of the toolkit, the runtime or the PTX, or the GPU's compute capability.
  int version = 0;
  // The part that needs this driver; null if the GPU does.
  const v1::Part* part = nullptr;
};

// A cubin loads with any driver of its toolkit's major release.
DriverNeed NeedOfToolkit(const v1::Part& part, int toolkit);
DriverNeed NeedOfImage(const v1::Part& part, const v1::ImageFacts& image);
DriverNeed NeedOfRuntime(const v1::Part& part);
// For the runtime that a binary links, the driver calls that it imports, and a compiler's output.
DriverNeed NeedOfHostCode(const v1::Part& part);
DriverNeed NeedOfGpu(int compute_capability);

// Adds up the needs of a part's fatbins. A binary picks among its bare images, and NVIDIA's
// libraries among all their fatbins, so of those only the least demanding counts.
class PartNeed {
 public:
  explicit PartNeed(const v1::Part& part);

  void Add(const v1::FatbinFacts& fatbin, const DriverNeed& need);
  // For the image that one GPU takes from a fatbin. Each kernel of a bare image then counts, by
  // the least demanding bare image that has the kernel.
  void AddChosen(const v1::FatbinFacts& fatbin, const v1::ImageFacts& image,
                 const DriverNeed& need);
  DriverNeed Total() const;

 private:
  const bool is_nvidia_;
  DriverNeed sure_;
  std::optional<DriverNeed> least_picked_;
  std::map<uint32_t, DriverNeed> by_bare_kernel_;
};

// The oldest driver for a part on any GPU: from each fatbin, the least demanding image counts.
DriverNeed LeastNeedOfPart(const v1::Part& part);

}  // namespace launchgate
