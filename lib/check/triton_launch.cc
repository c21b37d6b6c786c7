#include "lib/check/triton_launch.h"

#include <algorithm>

#include "lib/policy/shape.h"

namespace launchgate {

bool IsEmptyGrid(const v1::Launch& launch) {
  return !launch.grid().empty() && Volume(ShapeOf(launch.grid())) == 0;
}

v1::Launch TritonLaunchWith(const v1::Launch& listed, v1::Launch given) {
  const bool is_empty = IsEmptyGrid(given);
  const Dim3 programs = given.grid().empty() || is_empty ? Dim3{} : ShapeOf(given.grid());
  // The entry's metadata sets these fields.
  given.clear_block();
  given.clear_cluster();
  given.clear_dynamic_shared_bytes();
  given.clear_shared_opt_in();
  given.clear_shared_limit_bytes();
  given.clear_non_portable_cluster();
  given.clear_cooperative();
  given.clear_tensor_memory_columns();
  given.MergeFrom(listed);
  Dim3 grid = ShapeOf(listed.grid());
  for (int axis = 0; axis < 3; ++axis) {
    grid[axis] = std::min<uint64_t>(uint64_t{grid[axis]} * programs[axis], UINT32_MAX);
  }
  SetShape(grid, given.mutable_grid());
  if (is_empty) {
    // Judge the smallest launch instead. The kernel's own cluster directive still applies to it.
    given.clear_cluster();
    given.clear_cooperative();
    given.set_non_portable_cluster(Volume(grid) == kTritonLargeCluster);
  }
  return given;
}

}  // namespace launchgate
