"""Compiled Triton kernels, rebuilt from real metadata. tests/gpu/frameworks has Triton's own."""

import json
import types

import pytest
from google.protobuf import json_format

import launchgate
from harness import CONFORMANCE, MODULES, json_lines, pb

METADATA = CONFORMANCE / "recorded/triton-metadata"
# What other releases and options of Triton write.
CHANGES = [
    {},
    {"launch_cooperative_grid": True},
    {"num_ctas": 16},
    {"num_ctas": 16, "cluster_dims": [4, 4, 1], "triton_version": "3.5.0"},
    {"tmem_size": None},
]


def compiled(metadata, code):
    return types.SimpleNamespace(asm={"cubin": code}, metadata=types.SimpleNamespace(**metadata))


@pytest.mark.parametrize("grid", [None, (4096, 2), (3, 0), (1, 70000)])
def test_a_kernel_gets_the_verdict_of_its_cache_entry(daemon, tmp_path, grid):
    kernels = []
    for file in sorted(METADATA.iterdir()):
        for change in CHANGES:
            metadata = json.loads(file.read_text()) | change
            code = (MODULES / f"{file.stem}.ptx").read_bytes()
            (tmp_path / f"{len(kernels):02}.json").write_text(json.dumps(metadata))
            (tmp_path / f"{len(kernels):02}.ptx").write_bytes(code)
            kernels.append(compiled(metadata, code))
    flags = ["--grid", ",".join(map(str, grid))] if grid else []
    lines = json_lines(daemon.cli("admit", tmp_path, "--json", *flags).stdout)
    expected = [json_format.ParseDict(line, pb.Verdict(), True) for line in lines]
    with launchgate.Client(daemon.address) as client:
        assert [client.admit(kernel, grid=grid).proto for kernel in kernels] == expected
        batch = client.admit_batch({"module": kernel, "grid": grid} for kernel in kernels)
    assert [verdict.proto for verdict in batch] == expected


def test_a_suggestion_can_be_asked_about(client):
    file = METADATA / "triton_matmul_128x128x64_w4_s4_c2_sm90.json"
    kernel = compiled(json.loads(file.read_text()), (MODULES / f"{file.stem}.ptx").read_bytes())
    verdict = client.admit(kernel, grid=(1, 70000))
    assert not verdict and client.admit(kernel, launch=verdict.suggestion.launch)


def test_what_triton_decides_cannot_be_given(client):
    metadata = json.loads(min(METADATA.iterdir()).read_text())
    with pytest.raises(ValueError, match="sets block itself"):
        client.admit(compiled(metadata, b""), grid=1, block=32)
    with pytest.raises(ValueError, match="not compiled for CUDA"):
        client.admit(types.SimpleNamespace(asm={"hsaco": b""}, metadata=None))
