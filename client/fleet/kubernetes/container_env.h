// A container's `env`, as the kubelet works it out.
#pragma once

#include <nlohmann/json.hpp>

#include "launchgate/pod.h"

namespace launchgate {

// Whether the container asks NVIDIA's runtime for GPUs by a variable, with no resource.
bool NamesVisibleDevices(const nlohmann::json& container);

// Sets `environment`, `unknown_variables` and `has_env_from`.
void ReadContainerEnv(const nlohmann::json& container, GpuContainer* read);

}  // namespace launchgate
