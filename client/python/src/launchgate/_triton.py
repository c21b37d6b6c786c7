"""The launch that Triton's own launcher would make of a compiled kernel.

lib/workload/scan/triton_metadata.cc does the same for a cache, and a test holds the two equal.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from launchgate.v1 import launch_pb2

# Triton's loader opts in above this, and from 3.6 on its launcher allows a non-portable cluster of
# this size.
_SHARED_BYTES_WITHOUT_OPT_IN = 48 * 1024
_NON_PORTABLE_CLUSTER_SIZE = 16
_SET_BY_TRITON = frozenset(
    "block cluster cooperative dynamic_shared_bytes non_portable_cluster shared_limit_bytes "
    "shared_opt_in tensor_memory_columns".split()
)


@runtime_checkable
class TritonKernel(Protocol):
    """triton.compiler.CompiledKernel, of Triton 3. This package does not import Triton."""

    @property
    def asm(self) -> Mapping[str, Any]: ...

    @property
    def metadata(self) -> Any: ...


def code_of(kernel: TritonKernel) -> bytes:
    if "cubin" not in kernel.asm:
        raise ValueError("the Triton kernel has no cubin: it was not compiled for CUDA")
    return bytes(kernel.asm["cubin"])


def _cluster_of(metadata: Any) -> list[int]:
    """Older releases spread a program's blocks over three axes; newer ones keep them on x."""
    blocks = getattr(metadata, "num_ctas", 1)
    spread = list(getattr(metadata, "cluster_dims", None) or ())
    return spread if len(spread) == 3 and math.prod(spread) == blocks else [blocks, 1, 1]


def complete_launch(kernel: TritonKernel, launch: launch_pb2.Launch) -> None:
    """`launch` has the caller's fields. Its grid counts programs, and is 1 if it is left out."""
    if given := sorted(_SET_BY_TRITON & {field.name for field, _ in launch.ListFields()}):
        raise ValueError(f"a Triton kernel sets {', '.join(given)} itself; leave that out")
    metadata = kernel.metadata
    launch.kernel = launch.kernel or metadata.name
    launch.block[:] = [metadata.num_warps * getattr(metadata, "warp_size", 32), 1, 1]
    launch.dynamic_shared_bytes = metadata.shared
    launch.shared_opt_in = metadata.shared > _SHARED_BYTES_WITHOUT_OPT_IN
    launch.tensor_memory_columns = getattr(metadata, "tmem_size", None) or 0

    cluster = _cluster_of(metadata)
    non_portable = math.prod(cluster) == _NON_PORTABLE_CLUSTER_SIZE
    programs = [*launch.grid, 1, 1, 1][: max(len(launch.grid), 3)]
    if 0 in programs:
        # Triton makes no launch, but has by then loaded the kernel and checked what a block needs.
        launch.grid[:] = cluster
        launch.non_portable_cluster = non_portable
        return
    launch.cooperative = bool(getattr(metadata, "launch_cooperative_grid", False))
    if cluster != [1, 1, 1]:
        launch.cluster[:] = cluster
    # The metadata has cluster_dims until 3.5.
    launch.non_portable_cluster = non_portable and not hasattr(metadata, "cluster_dims")
    for axis, blocks in enumerate(cluster):
        programs[axis] *= blocks
    if max(programs) >= 1 << 32:
        raise ValueError("the grid in blocks does not fit 32 bits")
    launch.grid[:] = programs
