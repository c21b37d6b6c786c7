// The rule for one part on one GPU. docs/check.md states it.
#pragma once

#include <vector>

#include "launchgate/v1/check.pb.h"
#include "lib/check/device_rules.h"
#include "lib/check/driver_need.h"
#include "lib/check/part_index.h"

namespace launchgate {

struct PartQuestion {
  const v1::Workload& workload;
  const PartIndex& index;
  // The host's; empty where it is not known.
  std::string_view processor;
  bool strict = false;
  // The open launch is the caller's demand on every kernel, and not only a test that it can launch.
  bool must_pass_launch = false;
  // By kernel name: whether some part has it in code that is already linked.
  const std::vector<bool>& linked_somewhere;
  // A Triton kernel's.
  const v1::Launch* listed_launch = nullptr;
};

struct PartAnswer {
  v1::PartCheck check;
  DriverNeed driver;
  // For the globals of the largest image that loads, or for the listed launch.
  uint64_t required_bytes = 0;
};

PartAnswer CheckPart(const PartQuestion& question, DeviceRules& rules);

// What a GPU has of an image: the image itself or, for PTX, what was compiled of it for that GPU.
const v1::ImageFacts& AsLoaded(const v1::ImageFacts& image, int compute_capability);

}  // namespace launchgate
