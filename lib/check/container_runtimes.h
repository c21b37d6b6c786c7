// How container runtimes differ. docs/images.md has the same table, and its sources.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "launchgate/v1/container.pb.h"

namespace launchgate {

struct ContainerRuntime {
  v1::ContainerRuntime id;
  std::string_view title;
  // The runtime refuses a container whose NVIDIA_REQUIRE_* conditions fail.
  bool enforces_conditions;
  // The runtime puts the node's libcuda in the system's library folder, and runs ldconfig with the
  // image's cuda-compat first if that is of a newer branch.
  bool injects_driver;
  // A folder of the image's ld.so.conf can come before the node's libcuda.
  bool follows_ld_so_conf;
};

// clang-format off
inline constexpr auto kContainerRuntimes = std::to_array<ContainerRuntime>({
    {v1::CONTAINER_RUNTIME_LEGACY,    "the container toolkit's legacy hook", true,  true,  false},
    {v1::CONTAINER_RUNTIME_CDI,       "the container toolkit's CDI mode",    false, true,  true},
    {v1::CONTAINER_RUNTIME_GKE,       "GKE's device plugin",                 false, false, true},
    {v1::CONTAINER_RUNTIME_ENROOT,    "enroot",                              true,  true,  false},
    {v1::CONTAINER_RUNTIME_APPTAINER, "Apptainer",                           false, false, false},
});
// clang-format on

// The runtime that was named, or else those that are usual for the format.
inline std::vector<const ContainerRuntime*> RuntimesFor(v1::ContainerFormat format,
                                                        v1::ContainerRuntime named) {
  const auto row = [](v1::ContainerRuntime id) {
    return std::ranges::find(kContainerRuntimes, id, &ContainerRuntime::id);
  };
  if (row(named) != kContainerRuntimes.end()) return {row(named)};
  if (format == v1::CONTAINER_FORMAT_APPTAINER) return {row(v1::CONTAINER_RUNTIME_APPTAINER)};
  if (format == v1::CONTAINER_FORMAT_SQUASHFS) return {row(v1::CONTAINER_RUNTIME_ENROOT)};
  return {row(v1::CONTAINER_RUNTIME_LEGACY), row(v1::CONTAINER_RUNTIME_CDI)};
}

}  // namespace launchgate
