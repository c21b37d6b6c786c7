// The Kubernetes labels that a daemon gives its node. docs/deploying.md lists them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "google/protobuf/repeated_ptr_field.h"
#include "launchgate/v1/device.pb.h"

namespace launchgate {

// The MIG instances and GPUs of a node that NVML lists, and CUDA does not show to the daemon.
struct UnseenDevices {
  // One for each device; 0 where NVML does not tell.
  std::vector<int> compute_capabilities;
  // Whether one of them is of a kind that the daemon has not seen.
  bool other_kinds = false;
};

using LabelList = std::vector<std::pair<std::string, std::string>>;

// A GPU's name as a label's value: at most 63 letters, digits, dots, dashes and underscores, with a
// letter or a digit at each end.
std::string ProductLabel(std::string text);

// `devices` must not be empty.
LabelList DaemonLabels(const google::protobuf::RepeatedPtrField<v1::Device>& devices,
                       const std::string& fingerprint, const UnseenDevices& unseen = {});

}  // namespace launchgate
