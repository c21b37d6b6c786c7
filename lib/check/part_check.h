// Finds the gaps of one part on one GPU. docs/check.md states the rules.
#pragma once

#include <span>
#include <vector>

#include "launchgate/v1/check.pb.h"
#include "lib/check/device_rules.h"
#include "lib/check/driver_need.h"
#include "lib/check/members.h"

namespace launchgate {

struct PartQuestion {
  const v1::Workload& workload;
  const Member& member;
  // The host's processor; empty where it is not known.
  std::string_view processor;
  bool strict = false;
  // The caller gave a shape or thresholds, which every kernel must pass.
  bool must_pass_launch = false;
  // By kernel name: whether some part has that kernel in code that is already linked.
  const std::vector<bool>& linked_somewhere;
  // The verdicts on this part's launches, if any were asked: see AskedLaunches.
  std::span<const v1::Verdict* const> asked;
};

struct PartAnswer {
  v1::PartCheck check;
  // The worst effect of any gap.
  Effect effect = Effect::kWarning;
  DriverNeed driver;
  // The GPU memory for the globals of the largest image that loads, or for the part's launches.
  uint64_t required_bytes = 0;
};

PartAnswer CheckPart(const PartQuestion& question, DeviceRules& rules);

// What a compiler made of PTX for this GPU, if the facts have that; otherwise the image itself.
const v1::ImageFacts& AsLoaded(const v1::ImageFacts& image, int compute_capability);

}  // namespace launchgate
