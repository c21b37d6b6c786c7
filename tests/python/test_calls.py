"""What each call of the Python clients gives."""

import asyncio
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import launchgate
from conformance import cases
from fake_gpus import gpu
from harness import MODULES, check, cli, pb, ptx
from images import oci_image
from launchgate import Decision, Scope
from shipping import FROM_80, PACKAGES, SHIPPED, tar, write

BOUNDED = ptx("gemm", directives=".maxntid 256, 1, 1")


def test_an_admit_is_true(client):
    verdict = client.admit(BOUNDED, kernel="gemm", grid=(64, 64), block=256)
    assert verdict and verdict.admitted and verdict.decision and verdict.scope is None
    assert (verdict.device, verdict.envelope.grid_blocks) == ("h100-sxm", 4096)
    assert str(verdict).startswith("ADMIT gemm on h100-sxm") and "8 blocks per SM" in str(verdict)
    verdict.raise_unless_admitted()


def test_a_reject_is_false_and_says_why_and_what_to_change(client):
    verdict = client.admit(BOUNDED, grid=1, block=512)
    assert not verdict and not verdict.admitted and not verdict.decision and verdict.rejected
    assert verdict.decision == pb.DECISION_REJECT
    (violation,) = verdict.violations
    assert (violation.code, violation.requested, violation.limit) == (
        "CODE_THREADS_LAUNCH_BOUNDS",
        512,
        256,
    )
    for words in (violation.message, violation.fix, "on any GPU", "CUDA_ERROR_INVALID_VALUE"):
        assert words in str(verdict)
    assert repr(verdict) == "<Verdict REJECT gemm CODE_THREADS_LAUNCH_BOUNDS>"
    assert client.admit(BOUNDED, launch=verdict.suggestion.launch)

    with pytest.raises(launchgate.Rejected, match="at most 256 threads") as raised:
        verdict.raise_unless_admitted()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert copy.scope is Scope.ANY_GPU and copy.verdict.proto == verdict.proto


def test_a_kernels_name_stays_text(client):
    verdict = client.admit(BOUNDED, kernel="\x1b[31m\nADMIT", grid=1, block=32)
    assert str(verdict).startswith(r"REJECT \x1b[31m\x0aADMIT on")


def test_scopes_and_an_unknown(connect, start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus(gpu(free_memory=1 << 30)).env)
    client = connect(daemon.address)
    large = MODULES / "edge_global_2gib.ptx"
    assert client.admit(large, grid=1, block=32).scope is Scope.NOW
    assert (
        client.admit(large, grid=1, block=32, min_compute_capability="12.0").scope is Scope.THIS_GPU
    )
    assert client.admit_batch([{"module": large, "grid": 1, "block": 32}], assume_idle=True)

    daemon.admin.Drain(pb.DrainRequest())
    verdict = client.admit(large, grid=1, block=32)
    assert not verdict and not verdict.decision and verdict.unknown and not verdict.rejected
    with pytest.raises(launchgate.Undecided, match="drained") as raised:
        verdict.raise_unless_admitted()
    assert raised.value.scope is None
    assert not client.plan(large) and not client.inspect(large)


def test_what_a_later_daemon_may_send_is_no_admit_and_no_crash():
    proto = pb.Verdict(decision=9, violations=[{"code": 900, "scope": 9}], warnings=[{"code": 90}])
    verdict = launchgate.Verdict(proto)
    assert not verdict and verdict.decision is Decision.UNKNOWN
    assert "CODE_900" in str(verdict) and "HAZARD_90" in str(verdict)


def test_a_module_in_any_form(client, tmp_path):
    path = tmp_path / "a kernel.ptx"
    path.write_bytes(BOUNDED)
    forms = [path, str(path), BOUNDED, bytearray(BOUNDED), memoryview(BOUNDED), BOUNDED.decode()]
    module = launchgate.Module.from_file(path)
    for form in [*forms, module]:
        assert client.admit(form, grid=1, block=32).proto.basis.module_digest == module.digest
    with pytest.raises(FileNotFoundError, match="absent.ptx"):
        client.admit(tmp_path / "absent.ptx", grid=1, block=32)
    with pytest.raises(TypeError, match="compiled Triton kernel"):
        client.admit(print, grid=1, block=32)


def test_every_field_of_a_launch_is_a_keyword(client):
    fields = set(pb.Launch.DESCRIPTOR.fields_by_name)
    assert set(launchgate.LaunchOptions.__annotations__) == fields | {"launch"}
    verdict = client.admit(
        ptx(), grid=1, block=32, contract={"exact_block": 64}, driver_cuda_version=470
    )
    assert [v.code for v in verdict.violations][::2] == [
        "CODE_DRIVER_VERSION",
        "CODE_CONTRACT_BLOCK",
    ]


@pytest.mark.parametrize(
    "fields, kind, says",
    [
        ({"gird": 1}, TypeError, "'gird' is no field of a launch"),
        ({"contract": {"blocks": 1}}, TypeError, "'blocks' is no field of a contract"),
        ({"grid": -1}, ValueError, "grid is -1"),
        ({"grid": 1 << 32}, ValueError, "grid is 4294967296"),
        ({"block": "16,16"}, TypeError, "block is '16,16'"),
        ({"block": 1.5}, TypeError, "block is 1.5"),
        ({"timeout": float("nan")}, ValueError, "timeout is nan"),
        ({"block": (1, 1, 1, 1)}, launchgate.InvalidRequest, "block has 4 axes"),
        ({"block": None}, launchgate.InvalidRequest, "no block"),
        ({"device": "l4"}, launchgate.InvalidRequest, "l4"),
    ],
)
def test_a_mistake_is_named(client, fields, kind, says):
    with pytest.raises(kind, match=says):
        client.admit(ptx(), **{"grid": 1, "block": 32} | fields)


def test_several_devices_give_the_worst_verdict(connect, start_daemon):
    client = connect(start_daemon("--profile", "h100-sxm,t4").address)
    assert [device.profile for device in client.devices()] == ["h100-sxm", "t4"]
    launch = {"grid": 2, "block": 32, "cluster": 2}
    verdict = client.admit(ptx(), device="all", **launch)
    assert not verdict and verdict.device == "t4" and "ADMIT k on h100-sxm" in str(verdict)
    assert [bool(each) for each in verdict.per_device] == [True, False]

    items = [{"module": ptx(), "device": device, **launch} for device in (0, "all", 1, "all", "x")]
    verdicts = client.admit_batch(items, brief=True, report_item_errors=True)
    shown = [[bool(each) for each in verdict.per_device] for verdict in verdicts]
    assert shown == [[True], [True, False], [False], [True, False], [False]]
    assert not verdicts and "CODE_CLUSTER_UNSUPPORTED" in str(verdicts)
    assert verdicts[:1] and not verdicts[1:] and not verdicts[:1] + verdicts[2:3]
    with pytest.raises(launchgate.Rejected):
        verdicts.raise_unless_admitted()

    plan = client.plan(ptx(), device="all")
    assert plan and plan.common_block_size == 1024
    assert [each.min_grid_blocks for each in plan.per_device] == [264, 40]


def test_inspect_and_plan(client):
    module = MODULES / "nvcc_sm_90.cubin"
    inspection = client.inspect(module)
    assert inspection and "saxpy" in [kernel.name for kernel in inspection.kernels]
    assert len(client.inspect(module, kernel="saxpy").kernels) == 1
    assert not client.inspect(MODULES / "nvcc_sm_100.cubin")
    plan = client.plan(BOUNDED)
    assert plan.best_block_size == 256 and client.admit(BOUNDED, launch=plan.launch)
    assert "blas::gemm<128,8>" in str(
        client.admit(module, kernel="blas::gemm<128,8>", grid=1, block=32)
    )


def test_a_batch_of_all_the_recorded_launches(daemon):
    pairs = cases("recorded")
    with launchgate.Client(daemon.address) as client:
        verdicts = client.admit_batch((launch for launch, _ in pairs), brief=True)
    assert [bool(verdict) for verdict in verdicts] == [truth["launched"] for _, truth in pairs]


def test_a_bad_item_is_named_or_reported(client):
    good = launchgate.BatchItem(module=ptx(), grid=1, block=32)
    items = [good, good | {"block": (1, 1, 1, 1)}, good]
    with pytest.raises(launchgate.InvalidRequest, match="item 1: block has 4 axes"):
        client.admit_batch(items)
    with pytest.raises(ValueError, match="attention: grid is -1"):
        client.admit_batch([good | {"grid": -1, "label": "attention"}])
    first, bad, last = client.admit_batch(items, report_item_errors=True)
    assert first and last and bad.unknown and bad.error.code == grpc.StatusCode.INVALID_ARGUMENT
    assert len(client.admit_batch([])) == 0


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "job.json"
    assert (
        cli(
            "check", SHIPPED / "libfrom_80.so", SHIPPED / "libeverywhere.so", "--save", path
        ).returncode
        == 0
    )
    return path


def test_a_saved_workload_gets_the_answer_of_the_command(connect, start_daemon, saved):
    daemon = start_daemon("--profile", "h100-sxm,t4")
    client = connect(daemon.address)
    assert client.check(saved)
    for options, flags in [
        ({"strict": True}, ["--strict"]),
        ({"require": "*from_80*"}, ["--require", "*from_80*"]),
        ({"strict": True, "ignore": ["*from_80*"]}, ["--strict", "--ignore", "*from_80*"]),
        ({"ignore_kernels": "rms*"}, ["--ignore-kernel", "rms*"]),
        ({"driver_cuda_version": 550}, ["--driver-cuda-version", 550]),
    ]:
        verdict = client.check(launchgate.load_workload(saved), device="all", **options)
        status, report = check(saved, "--server", daemon.address, "--device", "all", *flags)
        assert bool(verdict) == (status == 0)
        expected = [device["verdict"]["decision"] for device in report["devices"]]
        assert [f"DECISION_{each.decision}" for each in verdict.per_device] == expected
    assert "no code for sm_75" in str(client.check(saved, device="t4", strict=True))
    assert verdict.response.oldest_driver.branch == 580


def test_a_saved_image_is_judged_by_its_runtime_and_variables(connect, daemon, tmp_path):
    image = oci_image(tar({"ops.so": FROM_80}), env=["NVIDIA_REQUIRE_ARCH=arch>=10.0"])
    check(write(tmp_path / "image", image), "--save", saved := tmp_path / "saved")
    client = connect(daemon.address)
    by_runtime = [client.check(saved, runtime=name).decision.name for name in ("", "legacy", "cdi")]
    assert by_runtime == ["UNKNOWN", "REJECT", "ADMIT"]
    assert client.check(saved, environment={"NVIDIA_DISABLE_REQUIRE": "1"})
    with pytest.raises(ValueError, match="DOCKER"):
        client.check(saved, runtime="docker")


def test_a_workloads_verdict_names_the_package_and_demangles(connect, start_daemon):
    client = connect(start_daemon("--profile", "t4").address)
    saved = PACKAGES / "vllm-0.10.2.json.gz"
    verdict = str(client.check(saved))
    assert "vllm 0.10.2" in verdict and "vllm::awq::gemm_forward_4bit_cuda_m16nXk32" in verdict
    assert "_Z" not in verdict
    assert "vllm::awq" not in str(client.check(saved, ignore_kernels="vllm::awq::*"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workload_as_an_editor_saves_it(saved, tmp_path, encoding):
    edited = json.loads(saved.read_text()) | {"launchgate_workload_version": "1"}
    text = json.dumps(edited, indent=2).replace("\n", "\r\n")
    (tmp_path / "job.txt").write_bytes(text.encode(encoding))
    assert launchgate.load_workload(tmp_path / "job.txt") == launchgate.load_workload(saved)


@pytest.mark.parametrize(
    "content, says",
    [
        (b"PK\3\4\xff\xfe", "no saved workload"),
        (b"[1]", "no saved workload"),
        (b'{"launchgate_workload_version": 2, "new": 1}', "format version 2"),
        (b'{"launchgate_workload_version": 1, "workload": {"parts": 1}}', "damaged"),
    ],
)
def test_what_is_no_saved_workload(tmp_path, content, says):
    (tmp_path / "job.json").write_bytes(content)
    with pytest.raises(ValueError, match=says):
        launchgate.load_workload(tmp_path / "job.json")


def test_tenants_from_the_variables_the_client_and_the_call(
    connect, start_daemon, saved, monkeypatch
):
    daemon = start_daemon("--profile", "t4")
    monkeypatch.setenv("LAUNCHGATE_SERVER", daemon.address)
    monkeypatch.setenv("LAUNCHGATE_TENANT", "pod\udcff")
    monkeypatch.setenv("LAUNCHGATE_JOB", "own")
    connect().admit(ptx(), grid=0, block=1)
    client = connect(tenant="a")
    client.plan(ptx(), grid=0, job="1")
    client.admit_batch([{"module": ptx(), "grid": 0, "block": 1}], tenant="b")
    client.check(saved, strict=True, tenant="c", job="2")
    named = [(line["tenant"], line["job"]) for line in daemon.decisions(4)]
    assert named == [(r"pod\udcff", "own"), ("a", "1"), ("b", "own"), ("c", "2")]


def test_one_client_serves_many_threads(daemon):
    with launchgate.Client(daemon.address) as client, ThreadPoolExecutor(8) as pool:
        verdicts = pool.map(lambda n: client.admit(BOUNDED, grid=1, block=n), range(200, 300))
        assert sum(map(bool, verdicts)) == 57


def test_one_async_client_serves_many_tasks_and_a_later_loop(daemon):
    client = launchgate.AsyncClient(daemon.address)

    async def count():
        calls = [client.admit(BOUNDED, grid=1, block=n) for n in range(200, 300)]
        return sum(map(bool, await asyncio.gather(*calls)))

    assert [asyncio.run(count()), asyncio.run(count())] == [57, 57]
