// Finds a GPU's model in the names that clusters give it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchgate {

struct GpuModel {
  // The nearest built-in profile, or else one such as "sm_86".
  std::string profile;
  int compute_capability = 0;
};

// For a Slurm GPU type or feature, or a label's value: "a100_80gb", "nvidia-tesla-t4", "rtx2080ti".
std::optional<GpuModel> ModelOfName(std::string_view name);

}  // namespace launchgate
