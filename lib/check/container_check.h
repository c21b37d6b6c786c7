// Joins the start-up of a host's container images with the verdict on their code.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/check/members.h"
#include "lib/check/platforms.h"
#include "lib/check/start_up.h"

namespace launchgate {

// By container image: the CUDA release of the libcuda that its parts get in place of the node's.
using ImageDrivers = std::map<uint32_t, int>;

// An admit where the GPU has no container image to start.
v1::Decision WorstStartUp(const v1::DeviceCheck& check);

// The arguments must outlive the object.
class ContainerCheck {
 public:
  ContainerCheck(const v1::Workload& workload, const v1::CheckOptions& options,
                 const HostPlatform& platform, std::span<const Member> members);

  // `judge_code` gives the check of the parts. `processor` is the host's, and may be empty.
  v1::DeviceCheck OnDevice(
      const v1::Device& device, std::string_view processor, const v1::DriverVersion& driver,
      absl::FunctionRef<v1::DeviceCheck(const ImageDrivers&)> judge_code) const;

  // The oldest of `branches` on which every image starts and code with this need loads.
  v1::DriverNeed OldestDriver(std::span<const DriverBranch> branches,
                              const v1::CudaDeviceCaps& caps, const v1::DriverNeed& of_code) const;

 private:
  struct Image {
    uint32_t number;
    StartRules rules;
    bool has_parts = false;
    bool has_binaries = false;
    bool has_required_part = false;
    // Another platform of the image has parts, and this one has none.
    bool lacks_code = false;
  };

  // The gaps that no driver and no runtime changes.
  static void AddGapsOfImage(const Image& image, std::string_view processor,
                             v1::StartUpCheck* check);
  v1::Decision DecisionOf(const v1::DeviceCheck& check) const;

  const bool strict_;
  std::vector<Image> images_;
  bool has_parts_outside_ = false;
};

}  // namespace launchgate
