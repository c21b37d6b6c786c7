// What a container runtime knows of a node: its driver, and its GPU's brand and capability.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launchgate/v1/check.pb.h"
#include "launchgate/v1/device.pb.h"
#include "lib/device/profiles.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {

// The numbers of a version such as "535.104.05". Empty for any other text.
std::vector<uint32_t> VersionNumbers(std::string_view text);

// A missing number counts as 0.
std::strong_ordering CompareVersions(std::span<const uint32_t> a, std::span<const uint32_t> b);

struct NodeDriver {
  // Returns nullopt where a new enough driver is assumed.
  static std::optional<NodeDriver> Of(const v1::DriverVersion& driver);
  // Some release of a branch.
  static NodeDriver OfBranch(const DriverBranch& row);

  int branch() const { return static_cast<int>(version[0]); }
  // Unordered if too little of the node's version is known.
  std::partial_ordering CompareWith(std::span<const uint32_t> other) const;

  // As far as it is known, and at least the branch.
  std::vector<uint32_t> version;
  // A CUDA release as major * 10 + minor.
  int cuda = 0;
  // "driver 570.86 (CUDA 12.8)"
  std::string title;
};

struct GpuBrand {
  // As NVIDIA_REQUIRE_* writes it, and as NVML numbers it.
  std::string_view name;
  uint32_t number = 0;
  // GeForce or TITAN.
  bool is_consumer = false;
};

// The brands that NVML may report for a GPU, which only the GPU's name shows.
std::span<const GpuBrand> PossibleBrands(const v1::CudaDeviceCaps& caps);
std::span<const GpuBrand> DataCentreBrands();

struct GpuHost {
  const NodeDriver& driver;
  int compute_capability = 0;
  const GpuBrand& brand;
};

}  // namespace launchgate
