"""Each limit, overload, and what the client does about them."""

import json
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode

from harness import (
    BIN,
    MODULES,
    admit_request,
    codes,
    digest,
    json_lines,
    pb,
    ptx,
    refusal,
    wait_until,
)

PROFILE = ("--profile", "h100-sxm")
LAUNCH = {"grid": [1], "block": [32]}
SHAPE = ("--grid", 1, "--block", 32)


def padded(size, tag=""):
    module = ptx(tag=tag)
    return module + b"\n" * (size - len(module))


def batch_of(count):
    return pb.AdmitBatchRequest(modules=[{"data": ptx()}], items=[{"launch": LAUNCH}] * count)


@pytest.mark.parametrize(
    ("flag", "default"),
    [
        ("max-module-bytes", "256.0 MiB"),
        ("max-image-bytes", "256.0 MiB"),
        ("max-batch", "10000"),
        ("compile-timeout-seconds", "60"),
        ("worker-memory-bytes", "2.0 GiB"),
    ],
)
def test_the_defaults_are_stated(flag, default):
    text = subprocess.run([BIN / "launchgated", "--help"], capture_output=True, text=True).stdout
    (entry,) = [part for part in re.split(r"\n\s+(?=--)", text) if part.startswith(f"--{flag} ")]
    assert f"[{default}]" in entry


def test_the_default_sizes_are_let_in_and_no_more(daemon):
    assert len(daemon.stub.AdmitBatch(batch_of(10000)).verdicts) == 10000
    assert refusal(daemon.stub.AdmitBatch, batch_of(10001))[0] == StatusCode.OUT_OF_RANGE
    cubin = (MODULES / "nvcc_sm_90.cubin").read_bytes().ljust(256 << 20, b"\0")
    assert daemon.admit(cubin, kernel="saxpy").decision == pb.DECISION_ADMIT
    code, _ = refusal(daemon.stub.Admit, admit_request(cubin + b"\0"))
    assert code == StatusCode.INVALID_ARGUMENT


def test_the_module_limit(start_daemon, tmp_path):
    daemon = start_daemon(*PROFILE, "--max-module-bytes", "4KiB")
    assert daemon.admit(padded(4096)).decision == pb.DECISION_ADMIT
    code, message = refusal(daemon.stub.Admit, admit_request(padded(4097)))
    assert code == StatusCode.INVALID_ARGUMENT and "--max-module-bytes" in message
    (tmp_path / "large.ptx").write_bytes(padded(4097))
    done = daemon.cli("admit", tmp_path / "large.ptx", *SHAPE)
    assert done.returncode == 2 and "--max-module-bytes" in done.stderr


def test_the_image_limit_counts_decompressed_bytes(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-image-bytes", "16KiB")
    compressed = MODULES / "mix_01.fatbin"
    assert compressed.stat().st_size < 16384
    code, message = refusal(daemon.stub.Admit, admit_request(compressed, kernel="k0"))
    assert code == StatusCode.INVALID_ARGUMENT and "--max-image-bytes" in message


def test_the_name_limit(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-name-bytes", 100)
    assert daemon.admit(ptx("k" * 100), kernel="k" * 100).decision == pb.DECISION_ADMIT
    code, message = refusal(daemon.stub.Admit, admit_request(ptx(), kernel="k" * 101))
    assert code == StatusCode.INVALID_ARGUMENT and "--max-name-bytes" in message


def test_a_long_batch_is_refused_and_the_cli_splits_it(start_daemon, tmp_path):
    daemon = start_daemon(*PROFILE, "--max-batch", 7)
    code, message = refusal(daemon.stub.AdmitBatch, batch_of(8))
    assert code == StatusCode.OUT_OF_RANGE and "--max-batch" in message
    (tmp_path / "k.ptx").write_bytes(ptx())
    lines = [json.dumps({"module": "k.ptx", "grid": [n], "block": [32]}) for n in range(1, 101)]
    (tmp_path / "batch.jsonl").write_text("\n".join(lines))
    verdicts = json_lines(daemon.cli("admit", "--batch", tmp_path / "batch.jsonl", "--json").stdout)
    assert [int(verdict["envelope"]["grid_blocks"]) for verdict in verdicts] == [*range(1, 101)]


def test_the_log_is_capped(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-log-bytes", 300)
    verdict = daemon.admit(ptx().replace(b"ret;", b"frobnicate;\n" * 2000))
    assert codes(verdict) == ["CODE_MODULE_COMPILE"]
    assert "line 8" in verdict.violations[0].message
    assert len(verdict.violations[0].message) < 600


@pytest.mark.parametrize("live", [False, True])
def test_a_capped_log_loses_no_kernel(start_daemon, fake_gpus, compiler, live):
    flags = ("--max-log-bytes", 300, *(() if live else compiler.flags))
    daemon = start_daemon(*flags, env=fake_gpus().env)
    kernels = [ptx(f"k{n}", shared=4 * n + 4).partition(b".address_size 64")[2] for n in range(100)]
    request = pb.InspectRequest(module={"data": compiler.module("chatter") + b"".join(kernels)})
    found = daemon.stub.Inspect(request).inspections[0].module.kernels
    expected = {"k": 0} | {f"k{n}": 4 * n + 4 for n in range(100)}
    assert {kernel.name: kernel.static_shared_bytes for kernel in found} == expected
    assert all(kernel.registers_per_thread for kernel in found)


def test_the_cache_stays_in_bounds_and_the_client_sends_again(start_daemon, tmp_path):
    daemon = start_daemon(*PROFILE, "--cache-bytes", "8KiB")
    (tmp_path / "k.ptx").write_bytes(ptx())
    assert daemon.cli("admit", tmp_path / "k.ptx", *SHAPE).returncode == 0
    for number in range(40):
        daemon.admit(ptx(tag=number))
    assert daemon.metric("cache_evictions_total") > 0
    assert 0 < daemon.metric("cache_bytes") <= daemon.metric("cache_limit_bytes") == 8192
    assert refusal(daemon.stub.Admit, admit_request(digest(ptx())))[0] == StatusCode.NOT_FOUND
    assert daemon.cli("admit", tmp_path / "k.ptx", *SHAPE).returncode == 0


def test_the_client_sends_bytes_only_on_a_miss(start_daemon, tmp_path):
    daemon = start_daemon(*PROFILE)
    (tmp_path / "k.ptx").write_bytes(ptx())
    for _ in range(3):
        assert daemon.cli("admit", tmp_path / "k.ptx", *SHAPE).returncode == 0
    assert daemon.metric("rpc_errors_total", code="NOT_FOUND") == 1
    assert daemon.metric("cache_hits_total") == 2


def flood(daemon, count, size=200):
    """Sends new modules that hang on one connection. Returns the calls, once one is refused."""
    stub = daemon.connect()
    calls = [daemon.admit_later(padded(size, f"hang {uuid.uuid4()}"), stub) for _ in range(count)]
    wait_until(lambda: any(call.done() for call in calls), "a refusal")
    return calls


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--max-queue-jobs", 8), ("--max-queue-bytes", "80KiB"), ("--max-waiting-requests", 8)],
)
def test_one_client_cannot_fill_the_queue_and_warm_work_goes_on(
    start_daemon, compiler, flag, value
):
    daemon = start_daemon(*compiler.flags, "--workers", 1, flag, value)
    daemon.admit(ptx())
    calls = flood(daemon, 20, size=10000)
    wait_until(lambda: sum(call.done() for call in calls) >= 15, "the rest to be shed")
    for call in filter(lambda call: call.done(), calls):
        assert call.code() == StatusCode.UNAVAILABLE and flag in call.details()
    assert daemon.metric("shed_requests_total") >= 15
    assert daemon.admit(digest(ptx())).decision == daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    queued = daemon.metric("compile_queue_jobs")
    other = daemon.admit_later(padded(10000, "other"))
    wait_until(lambda: other.done() or daemon.metric("compile_queue_jobs") > queued, "its place")
    compiler.cure()
    assert other.result().verdicts[0].decision == pb.DECISION_ADMIT
    assert any(call.code() == StatusCode.OK for call in calls)


def test_the_client_retries_through_overload(start_daemon, compiler, tmp_path):
    daemon = start_daemon(*compiler.flags, "--workers", 1, "--max-queue-jobs", 2)
    calls = [flood(daemon, 4) for _ in range(4)]
    wait_until(lambda: sum(c.done() for some in calls for c in some) >= 13, "a full queue")
    shed = daemon.metric("shed_requests_total")
    (tmp_path / "k.ptx").write_bytes(ptx())
    with ThreadPoolExecutor() as pool:
        run = pool.submit(daemon.cli, "admit", tmp_path / "k.ptx", *SHAPE)
        wait_until(lambda: daemon.metric("shed_requests_total") >= shed + 3, "retries")
        compiler.cure()
        assert run.result().returncode == 0


def test_the_client_gives_up_at_its_deadline(start_daemon, compiler, tmp_path):
    daemon = start_daemon(*compiler.flags)
    (tmp_path / "k.ptx").write_bytes(compiler.module("hang"))
    done = daemon.cli("admit", tmp_path / "k.ptx", *SHAPE, "--timeout", 0.5)
    compiler.cure()
    assert done.returncode == 2 and re.search("(?i)deadline|time", done.stderr)


def test_the_client_rides_out_a_restart(start_daemon, compiler, tmp_path):
    old = start_daemon(*compiler.flags)
    spare = start_daemon(*PROFILE)
    (tmp_path / "k.ptx").write_bytes(compiler.module("hang"))
    with ThreadPoolExecutor() as pool:
        run = pool.submit(old.cli, "admit", tmp_path / "k.ptx", *SHAPE)
        compiler.wait_for("hang")
        # The next daemon is ready beforehand, so that its start-up is no race with the client.
        spare.socket.replace(old.socket)
        old.process.kill()
        assert run.result().returncode == 0, run.result().stderr
    assert spare.metric("verdicts_total", decision="admit") == 1
