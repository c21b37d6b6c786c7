// What a driver release supports. Every CUDA and PTX version is major * 10 + minor.
#pragma once

#include <array>

namespace launchgate {

// The first driver that unpacks a fatbin which is compressed with zstd.
inline constexpr int kFirstCudaWithZstd = 124;

// A branch is the first number of a driver's version: 535 for 535.104.05.
struct DriverBranch {
  int branch;
  int cuda;
};

// The first branch that supports each CUDA release, from the toolkit's release notes. 540 is the
// Jetsons' own branch, and spans 12.2 to 12.6.
inline constexpr auto kDriverBranches = std::to_array<DriverBranch>({
    {346, 70},  {352, 75},  {367, 80},  {384, 90},  {387, 91},  {396, 92},  {410, 100},
    {418, 101}, {440, 102}, {450, 110}, {455, 111}, {460, 112}, {465, 113}, {470, 114},
    {495, 115}, {510, 116}, {515, 117}, {520, 118}, {525, 120}, {530, 121}, {535, 122},
    {545, 123}, {550, 124}, {555, 125}, {560, 126}, {565, 127}, {570, 128}, {575, 129},
    {580, 130}, {590, 131}, {595, 132}, {610, 133}, {615, 134}, {620, 135},
});

// The newest CUDA that a branch is known to support; 0 for one older than the table.
constexpr int CudaOfBranch(int branch) {
  int cuda = 0;
  for (const DriverBranch& row : kDriverBranches) {
    if (row.branch <= branch) cuda = row.cuda;
  }
  return cuda;
}

// Whether a branch may support a later CUDA than CudaOfBranch says.
constexpr bool BranchMayBeNewer(int branch) {
  return branch == 540 || branch > kDriverBranches.back().branch;
}

// The first branch that supports a CUDA release; 0 for one newer than the table.
constexpr int FirstBranchFor(int cuda) {
  for (const DriverBranch& row : kDriverBranches) {
    if (row.cuda >= cuda) return row.branch;
  }
  return 0;
}

// The newest PTX that the driver of a CUDA release compiles, from the PTX ISA's release history.
// 0 for a release that is too new to tell.
constexpr int NewestPtx(int cuda) {
  if (cuda >= 140) return 0;
  if (cuda >= 130) return cuda - 40;
  if (cuda >= 126) return cuda - 41;  // 12.5 and 12.6 both stop at 8.5.
  if (cuda >= 110) return cuda - 40;
  if (cuda >= 100) return cuda - 37;
  if (cuda >= 90) return cuda - 30;
  return 50;
}

// The first CUDA release whose driver compiles this PTX version; 140 for any that is newer.
constexpr int FirstCudaWithPtx(int ptx) {
  int cuda = 90;
  while (cuda < 140 && NewestPtx(cuda) < ptx) ++cuda;
  return cuda;
}

}  // namespace launchgate
