"""How `launchgate check` decides, on profiles and through a daemon."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf import json_format

from harness import MODULES, check, cli, decisions, error_of, json_lines, pb, ptx, refusal
from shipping import (
    AARCH64,
    EVERYWHERE,
    SHIPPED,
    fatbin,
    fatbin_of,
    kernel,
    shared_object,
    write,
)


def test_with_no_gpu_it_tells_the_architectures_and_the_driver(tmp_path):
    newer = fatbin_of(
        (kernel("b"), "80"), (kernel("b", header=".version 9.1\n.target sm_90"), "ptx90")
    )
    path = write(tmp_path / "lib.so", shared_object(fatbin("a", "75", "80", "ptx75"), newer))
    status, report = check(path)
    rows = {row["architecture"]: row for row in report["architectures"]}
    support = {
        name: rows[name]["support"].removeprefix("SUPPORT_")
        for name in ("sm_70", "sm_75", "sm_86", "sm_90")
    }
    assert (status, support) == (
        0,
        {"sm_70": "NONE", "sm_75": "PARTLY", "sm_86": "NATIVE", "sm_90": "JIT"},
    )
    assert [rows[name]["oldest_driver"]["branch"] for name in ("sm_86", "sm_90")] == [580, 590]
    assert report["oldest_driver"]["reason"] == "built with CUDA 13.0"
    # The recorded H200 has driver 580, and only it needs the PTX.
    assert decisions(path, "--profile", "l4,h200,b200") == ["ADMIT", "UNKNOWN", "ADMIT"]


@pytest.mark.parametrize("name, branch", [("lz4", 525), ("zstd", 550)])
def test_the_oldest_driver_is_the_oldest_that_is_admitted(name, branch):
    path = SHIPPED.parent / f"built/{name}.fatbin"
    assert check(path)[1]["oldest_driver"]["branch"] == branch
    for driver, decision in (branch, "ADMIT"), (branch - 5, "REJECT"):
        assert decisions(path, "--profile", "a100-80gb", "--driver-cuda-version", driver) == [
            decision
        ]


def test_the_linked_runtime_sets_the_driver_too(tmp_path):
    # The library's own code is from CUDA 13 as well, so the runtime must be a later one to show.
    path = write(tmp_path / "lib.so", EVERYWHERE.replace(b"libcudart.so.13", b"libcudart.so.14"))
    status, report = check(path, "--profile", "h200")
    assert (status, report["oldest_driver"]["reason"]) == (1, "links the runtime of CUDA 14")


def test_nvidias_libraries_need_only_some_code_and_decide_only_alone(tmp_path):
    code = shared_object(
        fatbin(None, "75"), fatbin("a", "80"), fatbin("c", "80"), fatbin("b", "90")
    )
    alone = write(tmp_path / "libcusparseLt.so.0", code)
    assert decisions(alone, "--profile", "t4,l4,h200") == ["REJECT", "ADMIT", "ADMIT"]
    assert decisions(write(tmp_path / "other/libcusparseLt_ops.so", code), "--profile", "l4") == [
        "UNKNOWN"
    ]
    own = write(tmp_path / "own.so", EVERYWHERE)
    status, report = check(alone, own, "--profile", "t4")
    assert (
        status == 0 and "libcusparseLt" in report["devices"][0]["verdict"]["warnings"][0]["message"]
    )
    assert check(alone, own, "--profile", "t4", "--strict")[0] == 1
    assert check(alone, "--profile", "l4", "--block", 512)[0] == 1


def test_a_part_for_another_processor_does_not_run(tmp_path):
    arm = write(tmp_path / "arm.so", shared_object(fatbin("k", "90"), machine=AARCH64))
    assert decisions(arm, "--profile", "gh200,h200") == ["ADMIT", "UNKNOWN"]
    assert decisions(arm, "--profile", "h200", "--processor", "x86_64") == ["REJECT"]
    assert decisions(SHIPPED / "libfrom_80.so", "--profile", "gh200,h200") == ["REJECT", "ADMIT"]


def test_ptx_in_a_folder_is_compiled_only_when_asked(tmp_path):
    broken = tmp_path / "folder"
    write(broken, {"k.ptx": (MODULES / "edge_text_bad_opcode.ptx").read_bytes()})
    assert [check(broken, "--profile", "h200", *flags)[0] for flags in ([], ["--compile"])] == [
        0,
        1,
    ]
    gate = ["--profile", "h200", "--max-registers"]
    program = SHIPPED / "default_program"
    assert "--compile" in cli("check", program, *gate, 255).stdout
    assert [check(program, *gate, most, "--compile")[0] for most in (255, 1)] == [0, 1]
    check(program, "--profile", "h200", "--compile", "--save", tmp_path / "saved")
    assert check(tmp_path / "saved", *gate, 1)[0] == 1
    assert "--compile needs GPUs" in error_of("check", program, "--compile")


@pytest.mark.parametrize("between", ["", ".global .u32 table[2] = {1, 2};"])
def test_a_declaration_with_no_semicolon_hides_no_kernel(tmp_path, between):
    declared = f".address_size 64\n.extern .func f(.param .b32 x)\n{between}\n".encode()
    path = write(tmp_path / "k.ptx", kernel("k").replace(b".address_size 64\n", declared))
    status, report = check(path, "--profile", "h200")
    assert (status, report["parts"][0]["kernels"]) == (0, 1)


def test_a_kernel_that_no_shape_launches_is_a_gap(tmp_path):
    code = fatbin_of((ptx("wide", directives=".reqntid 2048"), "90"))
    assert decisions(write(tmp_path / "a", code), "--profile", "h200") == ["REJECT"]
    mixed = write(tmp_path / "b", shared_object(code, fatbin("k", "90")))
    assert decisions(mixed, "--profile", "h200") == ["UNKNOWN"]


def test_inspect_lists_targets_and_kernels_and_takes_a_glob():
    def listed(*flags):
        (line,) = json_lines(cli("inspect", SHIPPED / "libgap.so", "--json", *flags).stdout)
        return {k["name"]: k["targets"] for k in line["parts"][0]["kernel_list"]}

    assert listed("--profile", "l4") == {"activation": ["sm_80"], "rmsnorm": ["sm_80"]}
    assert listed("--profile", "b200", "--kernel", "*_gemm") == {"fp4_gemm": ["sm_100a"]}
    assert "sm_100a  " in cli("inspect", SHIPPED / "libgap.so", "--profile", "l4").stdout
    assert "matches" in error_of(
        "inspect", SHIPPED / "libgap.so", "--kernel", "x*", "--profile", "l4"
    )
    twins = cli(
        "inspect", SHIPPED / "libtwins.so", "--kernel", "work", "--profile", "h200", "--json"
    )
    assert len(json_lines(twins.stdout)) == 2


@pytest.mark.parametrize("command", ["inspect", "admit"])
def test_a_glob_picks_a_modules_kernels(command):
    shown = cli(
        command, MODULES / "nvcc_sm_90.cubin", "--kernel", "blas::gemm<*>", "--profile", "h200"
    )
    assert shown.stdout.count("blas::gemm<") == 2 and "saxpy" not in shown.stdout


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    saved = tmp_path_factory.mktemp("facts") / "saved"
    check(SHIPPED / "libgap.so", "--save", saved)
    return json_format.Parse(saved.read_text(), pb.SavedWorkload()).workload


def test_the_rpc_gives_the_same_answer_counts_it_and_gets_no_code(start_daemon, facts):
    daemon = start_daemon("--profile", "t4", "--profile", "h200")
    response = daemon.stub.CheckWorkload(pb.CheckWorkloadRequest(workload=facts, device="all"))
    t4, h200 = (device.verdict for device in response.devices)
    assert (t4.decision, h200.decision) == (pb.DECISION_UNKNOWN, pb.DECISION_ADMIT)
    assert "rmsnorm" in t4.reason and response.oldest_driver.branch == 580
    remote = check(SHIPPED / "libgap.so", "--server", daemon.address, "--device", "all")
    assert remote == check(SHIPPED / "libgap.so", "--profile", "t4,h200")
    assert daemon.metric("verdicts_total", decision="unknown") == 2
    assert daemon.metric("cache_misses_total") == 0


def test_the_rpc_refuses_a_wrong_workload(daemon, facts):
    request = pb.CheckWorkloadRequest(workload=facts)
    del request.workload.kernel_figures[:]
    for wrong in request, pb.CheckWorkloadRequest():
        assert refusal(daemon.stub.CheckWorkload, wrong)[0] == grpc.StatusCode.INVALID_ARGUMENT


def test_the_rpc_bounds_its_work(daemon, facts):
    many_globs = pb.CheckWorkloadRequest(workload=facts, options={"ignore": ["*a" * 500] * 100})
    many_globs.workload.parts[0].path = "a" * 20000
    kernel_globs = pb.CheckWorkloadRequest(
        workload=facts, options={"ignore_kernels": ["*a" * 500] * 100}
    )
    kernel_globs.workload.kernel_names[0] = "a" * 20000
    many_gaps = pb.CheckWorkloadRequest(workload=facts)
    image = {
        "format": "MODULE_FORMAT_CUBIN",
        "target": "sm_90",
        "kernel_names": [0],
        "kernel_figures": [0],
    }
    unknown = [{"images": [image | {"unknown_reason": f"reason {n}"}]} for n in range(1000)]
    for _ in range(150):
        many_gaps.workload.parts.add(fatbins=unknown)
    for request in many_globs, kernel_globs, many_gaps:
        assert refusal(daemon.stub.CheckWorkload, request)[0] == grpc.StatusCode.OUT_OF_RANGE


def test_a_workload_past_a_daemons_limit_is_still_judged(start_daemon):
    daemon = start_daemon("--profile", "t4", "--max-batch", 1)
    assert check(SHIPPED / "before", SHIPPED / "after", "--server", daemon.address)[0] == 1
    assert daemon.metric("verdicts_total") == 0


def admit_through(servicer):
    server = grpc.server(ThreadPoolExecutor(1))
    pb.add_LaunchGateServiceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        return cli("admit", SHIPPED / "libgap.so", "--server", f"127.0.0.1:{port}").returncode
    finally:
        server.stop(0).wait()


def test_a_daemon_without_the_rpc_is_asked_only_for_its_devices(daemon):
    class Released(pb.LaunchGateServiceServicer):
        def ListDevices(self, request, context):
            return daemon.stub.ListDevices(request)

    assert admit_through(Released()) == 0


def test_a_daemon_with_the_rules_of_an_earlier_release_does_not_decide(daemon):
    class Released(pb.LaunchGateServiceServicer):
        def ListDevices(self, request, context):
            return daemon.stub.ListDevices(request)

        def CheckWorkload(self, request, context):
            return pb.CheckWorkloadResponse(decision="DECISION_UNKNOWN", devices=[{}])

    assert admit_through(Released()) == 0


def test_a_live_gpu_has_its_hosts_processor_and_is_unknown_while_drained(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus().env)
    assert json.loads(daemon.cli("devices", "--json").stdout)["devices"][0]["processor"]
    assert daemon.cli("check", SHIPPED / "libfrom_80.so").returncode == 0
    daemon.cli("drain")
    drained = daemon.cli("check", SHIPPED / "libfrom_80.so")
    assert drained.returncode == 3 and "drained" in drained.stdout
