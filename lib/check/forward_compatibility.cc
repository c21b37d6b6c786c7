#include "lib/check/forward_compatibility.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "lib/base/architectures.h"
#include "lib/base/capability.h"

namespace launchgate {
namespace {

// The CUDA releases of the production and long-term branches: 470, 525, 535, 550, 570, 580, 595.
constexpr std::array kSupportedBases = {114, 120, 122, 124, 128, 130, 132};

// Only a GPU's name shows whether it is a data-centre GPU. These brands are not.
constexpr auto kOtherBrands =
    std::to_array<std::string_view>({"GeForce", "RTX", "TITAN", "Quadro", "GB10"});

bool IsDataCentreGpu(const v1::CudaDeviceCaps& caps) {
  // A bare compute capability has no SM count, and could be any GPU.
  return caps.sm_count() != 0 && !ArchitectureOf(CapabilityOf(caps)).tegra &&
         std::ranges::none_of(kOtherBrands, [&](std::string_view brand) {
           return absl::StrContains(caps.name(), brand);
         });
}

}  // namespace

bool CompatIsSupported(const v1::Device& device, int node_cuda, int compat_cuda) {
  return IsDataCentreGpu(device.caps()) && std::ranges::binary_search(kSupportedBases, node_cuda) &&
         compat_cuda / 10 - node_cuda / 10 <= 1;
}

}  // namespace launchgate
