#pragma once

#include "lib/policy/assess/model.h"

namespace launchgate {

class OccupancyTable;

// Applies every rule. Pure: no allocation, no lock, and any values are safe. The model's `table`
// only saves time.
Assessment Assess(const KernelModel& model, const LaunchSpec& launch, const Conditions& conditions,
                  const OccupancyTable* table = nullptr);

// Applies only the rules that loading the module must pass.
Assessment AssessLoad(const KernelModel& model, const LaunchSpec& launch,
                      const Conditions& conditions);

}  // namespace launchgate
