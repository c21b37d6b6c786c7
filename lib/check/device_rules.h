#pragma once

#include <string>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "launchgate/launch.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// Applies the rules for one launch to a workload's facts, on one device. Thousands of images and
// kernels have equal figures, so each answer is cached. The arguments must outlive the object.
class DeviceRules {
 public:
  // `spec` is ParseOpenLaunch(launch).
  DeviceRules(const v1::Device& device, const v1::Workload& workload, const v1::Launch& launch,
              const LaunchSpec& spec, const Conditions& conditions);

  const v1::Device& device() const { return device_; }

  // The CUDA release of the job's driver; 0 if a new enough one is assumed.
  int driver() const;
  // The driver's number does not settle the release, which may be later than driver().
  bool driver_may_be_newer() const { return spec_.driver_may_be_newer; }

  // Whether an image loads. The verdict lives as long as the DeviceRules.
  const v1::Verdict& Load(const v1::ModuleFacts& module);

  // Judges the constructor's launch on an idle GPU, for a kernel whose image loads. A shape that
  // the launch leaves open is filled in. An admit has no field but the occupancy.
  const v1::Verdict& OpenLaunch(const v1::ModuleFacts& module, uint32_t figures);

  // Judges any valid launch, with the driver version of the open launch.
  v1::Verdict Launch(const v1::ModuleFacts& module, const v1::KernelFacts& kernel,
                     v1::Launch launch) const;

  // Judges a Triton kernel's launch, with the open launch's grid and demands.
  v1::Verdict ListedLaunch(const v1::ModuleFacts& module, uint32_t figures,
                           const v1::Launch& listed) const;

 private:
  const v1::Device& device_;
  // The device, not marked as live: no driver has tried this code, so version tables must decide.
  v1::Device untried_;
  const v1::Workload& workload_;
  const v1::Launch& launch_;
  const LaunchSpec spec_;
  const Conditions conditions_;
  absl::node_hash_map<std::string, v1::Verdict> loads_;
  absl::node_hash_map<std::tuple<uint32_t, bool, bool>, v1::Verdict> launches_;
};

}  // namespace launchgate
