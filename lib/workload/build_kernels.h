// The kernels of one build, as a comparison with a baseline sees them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launchgate/v1/report.pb.h"
#include "lib/check/device_rules.h"
#include "lib/check/part_index.h"

namespace launchgate {

// One kernel on one GPU. Kernels of one name are merged: the best support, the worst figures.
struct KernelState {
  v1::Support support = v1::SUPPORT_NONE;
  // Absent for PTX that was not compiled.
  std::optional<double> occupancy;
  const v1::KernelFacts* at_lowest_occupancy = nullptr;
  uint64_t local_bytes = 0;
  // The kernel was made at run time for another GPU, and would be made anew for this one.
  bool no_evidence = false;
};

// By a key that matches the kernel in another build.
using KernelStates = absl::flat_hash_map<std::string_view, KernelState>;

// Kernels are known by name alone, since paths and versions change. The workload must outlive the
// object, and the options' launch is valid. Of a container image, a device takes the platform for
// its host, or else that for `processor`.
class BuildKernels {
 public:
  BuildKernels(const v1::Workload& workload, const v1::CheckOptions& options,
               std::string processor);

  // The entry name of a kernel; null if there is none.
  const std::string* Find(std::string_view key) const;

  bool HasCubinsFor(int capability) const;
  bool IsRecording() const;
  bool HasNoEvidenceFor(int capability) const;

  // The kernels that work on a device, or may.
  KernelStates On(const v1::Device& device) const;

 private:
  void AddImage(const v1::ImageFacts& image, DeviceRules& rules, KernelStates* states) const;

  const v1::Workload& workload_;
  const v1::CheckOptions& options_;
  const std::string processor_;
  v1::Launch launch_;
  // For each of the workload's kernel names, its key.
  std::vector<std::string> keys_;
  absl::flat_hash_map<std::string_view, uint32_t> names_;
  std::vector<PartIndex> parts_;
};

}  // namespace launchgate
