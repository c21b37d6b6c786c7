"""Autotunes a Triton matmul, then tries each configuration, some of which cannot run."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
import triton
import triton.language as tl
from triton.runtime.errors import OutOfResources

SIZE = 1024


@triton.jit  # type: ignore[untyped-decorator]
def matmul(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    inner = tl.arange(0, K)
    a_tile = a + rows[:, None] * size + inner[None, :]
    b_tile = b + inner[:, None] * size + columns[None, :]
    total = tl.zeros((M, N), dtype=tl.float32)
    for _ in range(0, size, K):
        total = tl.dot(tl.load(a_tile), tl.load(b_tile), total)
        a_tile += K
        b_tile += K * size
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.float16))


def configurations() -> list[Any]:
    tiles = [(64, 64, 32, 4), (128, 128, 64, 4), (128, 256, 64, 8), (128, 128, 128, 8)]
    clusters = [1, 2] if torch.cuda.get_device_capability()[0] >= 9 else [1]
    return [
        triton.Config({"M": m, "N": n, "K": k}, num_warps=warps, num_stages=stages, num_ctas=ctas)
        for (m, n, k, warps), stages, ctas in itertools.product(tiles, [2, 4, 5, 8], clusters)
        if ctas == 1 or m > 64
    ]


def grid(meta: dict[str, int]) -> tuple[int, int]:
    return SIZE // meta["M"], SIZE // meta["N"]


def autotune() -> Iterator[tuple[Any, dict[str, int], str]]:
    """Yields each compiled kernel, its configuration, and why it did not run."""
    a, b, c = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float16) for _ in range(3))
    configs = configurations()
    tuned = triton.autotune(configs, key=["size"])(matmul)
    tuned[grid](a, b, c, SIZE)
    print(f"Triton {triton.__version__} chose {tuned.best_config}", flush=True)
    for config in configs:
        settings = config.all_kwargs()
        try:
            compiled = matmul.warmup(a, b, c, SIZE, grid=grid, **settings)
        except Exception as error:
            print(f"{settings} does not compile: {str(error)[:200]}", flush=True)
            continue
        failure = ""
        try:
            c.zero_()
            matmul[grid](a, b, c, SIZE, **settings)
            torch.testing.assert_close(c, a @ b, atol=0.5, rtol=0.02)
        except (OutOfResources, RuntimeError) as error:
            failure = str(error)
        yield compiled, settings, failure
