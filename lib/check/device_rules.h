#pragma once

#include <string>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "launchgate/launch.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// Applies the rules for one launch to a workload's facts, on one device. Thousands of images and
// kernels have equal figures, so each answer is worked out once. It points into its arguments.
class DeviceRules {
 public:
  // `spec` is ParseOpenLaunch(launch).
  DeviceRules(const v1::Device& device, const v1::Workload& workload, const v1::Launch& launch,
              const LaunchSpec& spec, const Conditions& conditions);

  const v1::Device& device() const { return device_; }

  // Whether an image loads. The result lives as long as this does.
  const v1::Verdict& Load(const v1::ModuleFacts& module);

  // The open launch, of a kernel in an image that loads, on an idle GPU. An admit has only its
  // occupancy.
  const v1::Verdict& OpenLaunch(const v1::ModuleFacts& module, uint32_t figures);

  // Any launch that has been validated, with the open launch's driver.
  v1::Verdict Launch(const v1::ModuleFacts& module, const v1::KernelFacts& kernel,
                     v1::Launch launch) const;

  // A Triton kernel's launch, which also has the open launch's contract.
  v1::Verdict ListedLaunch(const v1::ModuleFacts& module, uint32_t figures,
                           v1::Launch launch) const;

 private:
  const v1::Device& device_;
  // The same, but never live: no driver has tried this code, so the tables must decide.
  v1::Device untried_;
  const v1::Workload& workload_;
  const v1::Launch& launch_;
  const LaunchSpec spec_;
  const Conditions conditions_;
  absl::node_hash_map<std::string, v1::Verdict> loads_;
  absl::node_hash_map<std::tuple<uint32_t, bool, bool>, v1::Verdict> launches_;
};

}  // namespace launchgate
