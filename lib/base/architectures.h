// What all GPUs of one compute capability have in common. Capabilities and CUDA versions are
// major * 10 + minor.
//
// The limits are from CCCL's arch_traits.h and the CUDA programming guide, and the versions from
// the toolkit's release notes. For 12.x the tuning guide says 128 KB of shared memory an SM, and
// real cards report 102,400 bytes. Thor's cluster size is from jax-ml/jax#33720.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace launchgate {

struct Architecture {
  int compute_capability = 0;
  uint32_t shared_bytes_per_sm = 0;
  uint32_t shared_bytes_per_block_opt_in = 0;
  uint32_t max_threads_per_sm = 0;
  uint32_t max_blocks_per_sm = 0;
  // The first and the last CUDA release whose driver runs it; 0 where none is known.
  int first_cuda = 0;
  int last_cuda = 0;
  uint32_t registers_per_block = 65536;
  uint32_t tensor_memory_columns = 0;
  // With the non-portable attribute; 0 where that depends on the model, or is not published.
  uint32_t max_cluster_size = 0;
  // A Jetson. NVIDIA does not promise that cubins carry over to or from it.
  bool tegra = false;
  // Newer than the toolkit that launchgate is built with. Its limits may have exceptions, as 10.7
  // has a mode with 334,848 shared bytes, and the occupancy calculator does not cover it.
  bool preliminary = false;
};

// Ascending.
// clang-format off
inline constexpr auto kArchitectures = std::to_array<Architecture>({
    // Shared bytes an SM and a block, threads and blocks an SM, first and last CUDA.
    { 50,  65536,  49152, 2048, 32,  60, 130},
    { 52,  98304,  49152, 2048, 32,  65, 130},
    { 53,  65536,  49152, 2048, 32,   0,   0, 32768,   0, 0, /*tegra=*/true},
    { 60,  65536,  49152, 2048, 32,  80, 130},
    { 61,  98304,  49152, 2048, 32,  80, 130},
    { 62,  65536,  49152, 2048, 32,   0,   0, 32768,   0, 0, /*tegra=*/true},
    { 70,  98304,  98304, 2048, 32,  90, 130},
    { 72,  98304,  98304, 2048, 32,   0,   0, 65536,   0, 0, /*tegra=*/true},
    { 75,  65536,  65536, 1024, 16, 100},
    { 80, 167936, 166912, 2048, 32, 110},
    { 86, 102400, 101376, 1536, 16, 111},
    { 87, 167936, 166912, 1536, 16, 114,   0, 65536,   0, 0, /*tegra=*/true},
    { 88, 102400, 101376, 1536, 16, 130},
    { 89, 102400, 101376, 1536, 24, 118},
    { 90, 233472, 232448, 2048, 32, 118},
    {100, 233472, 232448, 2048, 32, 127,   0, 65536, 512},
    // Thor, which CUDA 12 calls 10.1 and CUDA 13 calls 11.0.
    {101, 233472, 232448, 1536, 24, 127,   0, 65536, 512, 8, /*tegra=*/true},
    {103, 233472, 232448, 2048, 32, 129,   0, 65536, 512},
    {107, 233472, 232448, 1024, 16, 134,   0, 65536, 576, 0, /*tegra=*/false, /*preliminary=*/true},
    {110, 233472, 232448, 1536, 24, 130,   0, 65536, 512, 8, /*tegra=*/true},
    {120, 102400, 101376, 1536, 24, 128},
    {121, 102400, 101376, 1536, 24, 129},
});
// clang-format on

// The limits on a launch's shape, which are the same on all of them.
inline constexpr uint32_t kMaxThreadsPerBlock = 1024;
inline constexpr std::array<uint32_t, 3> kMaxBlock = {1024, 1024, 64};
inline constexpr std::array<uint32_t, 3> kMaxGrid = {INT32_MAX, 65535, 65535};
inline constexpr uint32_t kMaxRegistersPerThread = 255;

// Bounds on the figures of a device: far above any GPU's, and low enough that no `int` arithmetic
// on them overflows. The last is for shared bytes and for registers.
inline constexpr uint32_t kMostWarpSize = 1024;
inline constexpr uint32_t kMostThreadsPerBlock = 1 << 13;
inline constexpr uint32_t kMostThreadsPerSm = 1 << 16;
inline constexpr uint32_t kMostBlocksPerSm = 1024;
inline constexpr uint32_t kMostSmBytes = 1 << 24;

// CUDA 13 builds for nothing older.
inline constexpr int kOldestTarget = 75;

// All zeros, and preliminary, for a capability that is not in the table.
constexpr Architecture ArchitectureOf(int compute_capability) {
  const auto* found =
      std::ranges::find(kArchitectures, compute_capability, &Architecture::compute_capability);
  return found != kArchitectures.end() ? *found : Architecture{.preliminary = true};
}

}  // namespace launchgate
