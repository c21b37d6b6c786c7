#include "lib/check/gpu_host.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/architectures.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

// In such an order that the brands which one GPU may have stand side by side.
constexpr auto kGpuBrands = std::to_array<GpuBrand>({
    {"tesla", 2},
    {"nvidia", 14},
    {"nvidiartx", 13},
    {"quadrortx", 12},
    {"quadro", 1},
    {"geforce", 5, true},
    {"geforcertx", 15, true},
    {"titan", 6, true},
    {"titanrtx", 16, true},
});

std::span<const GpuBrand> BrandsFromTo(std::string_view first, std::string_view last) {
  return {std::ranges::find(kGpuBrands, first, &GpuBrand::name),
          std::ranges::find(kGpuBrands, last, &GpuBrand::name) + 1};
}

}  // namespace

std::vector<uint32_t> VersionNumbers(std::string_view text) {
  std::vector<uint32_t> numbers;
  for (const std::string_view digits : absl::StrSplit(text, '.', absl::SkipEmpty())) {
    if (!std::ranges::all_of(digits, absl::ascii_isdigit) ||
        !absl::SimpleAtoi(digits, &numbers.emplace_back())) {
      return {};
    }
  }
  return numbers;
}

std::strong_ordering CompareVersions(std::span<const uint32_t> a, std::span<const uint32_t> b) {
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    const auto order = (i < a.size() ? a[i] : 0) <=> (i < b.size() ? b[i] : 0);
    if (std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::optional<NodeDriver> NodeDriver::Of(const v1::DriverVersion& driver) {
  const int cuda = ParseVersion(driver.cuda_version());
  if (cuda == 0) return std::nullopt;
  std::vector<uint32_t> version = VersionNumbers(driver.version());
  if (!version.empty()) {
    return NodeDriver{std::move(version), cuda,
                      absl::StrCat("driver ", driver.version(), " (CUDA ", VersionText(cuda), ")")};
  }
  const int branch = FirstBranchFor(cuda);
  NodeDriver of_cuda = OfBranch({branch != 0 ? branch : kDriverBranches.back().branch + 1, cuda});
  of_cuda.title = "a driver for CUDA " + VersionText(cuda);
  return of_cuda;
}

NodeDriver NodeDriver::OfBranch(const DriverBranch& row) {
  return {{static_cast<uint32_t>(row.branch)}, row.cuda, absl::StrCat("driver ", row.branch)};
}

std::partial_ordering NodeDriver::CompareWith(std::span<const uint32_t> other) const {
  constexpr size_t kWholeVersion = 3;
  const auto order = CompareVersions(version, other.first(std::min(version.size(), other.size())));
  if (std::is_neq(order)) return order;
  if (version.size() < kWholeVersion && std::is_neq(CompareVersions(version, other))) {
    return std::partial_ordering::unordered;
  }
  // Each release of a branch has a second number.
  return version.size() == 1 ? std::strong_ordering::greater : CompareVersions(version, other);
}

std::span<const GpuBrand> PossibleBrands(const v1::CudaDeviceCaps& caps) {
  constexpr int kFirstNeverTesla = 90;
  const auto is_named = [&](std::string_view word) { return absl::StrContains(caps.name(), word); };
  if (IsAnyGpu(caps) || ArchitectureOf(CapabilityOf(caps)).tegra) return kGpuBrands;
  if (is_named("GeForce")) return BrandsFromTo("geforce", "geforcertx");
  if (is_named("TITAN")) return BrandsFromTo("titan", "titanrtx");
  if (is_named("Quadro")) return BrandsFromTo("quadrortx", "quadro");
  if (is_named("RTX") || is_named("GB10")) return BrandsFromTo("nvidia", "nvidiartx");
  return CapabilityOf(caps) < kFirstNeverTesla ? DataCentreBrands()
                                               : BrandsFromTo("nvidia", "nvidia");
}

std::span<const GpuBrand> DataCentreBrands() { return BrandsFromTo("tesla", "nvidia"); }

}  // namespace launchgate
