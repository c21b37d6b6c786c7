// Device snapshots in files, and those built in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/device.pb.h"

namespace launchgate {

inline constexpr uint32_t kProfileFormatVersion = 1;

std::vector<std::string> BuiltInProfileNames();

// The profile sm_XY of each architecture that is known, from the oldest on.
std::vector<v1::Device> ArchitectureProfiles();

// Every built-in model of GPU.
const std::vector<v1::Device>& BuiltInProfiles();

// A built-in model by its profile's name, or a compute capability such as "sm_86". No file is read.
std::optional<v1::Device> BuiltInProfile(std::string_view name);

// Whether a profile is only a compute capability, and could be any GPU.
bool IsAnyGpu(const v1::CudaDeviceCaps& caps);

// Each name is a built-in profile, "all", a compute capability such as "sm_86", or a file that
// `launchgate devices --json` saved (or the same in text format). The devices are validated, and
// numbered from 0 in order.
absl::StatusOr<std::vector<v1::Device>> LoadProfiles(const std::vector<std::string>& names);

}  // namespace launchgate
