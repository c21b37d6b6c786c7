"""Who was rejected: the decision log, and the metrics by tenant."""

import json
import os
import re

import grpc
import pytest

import launchgate
from fake_gpus import gpu, old_gpu
from harness import PATIENCE, admit_request, cli, digest, json_lines, pb, ptx, refusal, wait_until
from shipping import SHIPPED

PROFILE = ("--profile", "h100-sxm")


def reject(daemon, tenant="", job="", module=None, **launch):
    request = admit_request(module or ptx(), **{"block": [2048]} | launch)
    request.tenant, request.job = tenant, job
    (verdict,) = daemon.stub.Admit(request, timeout=PATIENCE).verdicts
    assert verdict.decision != pb.DECISION_ADMIT
    return verdict


def reject_many(daemon, count, tenant="", **options):
    items = [{"launch": {"grid": [0], "block": [32]}}] * count
    request = pb.AdmitBatchRequest(modules=[{"data": ptx()}], items=items, tenant=tenant, **options)
    assert len(daemon.stub.AdmitBatch(request, timeout=PATIENCE).verdicts) == count


def whole_log(daemon):
    assert daemon.stop() == 0
    return daemon.decisions()


def by_tenant(daemon, name="tenant_verdicts_total", **labels):
    return {
        has["tenant"]: value
        for has, value in daemon.metrics().select(f"launchgate_{name}", **labels)
        if value
    }


def test_each_reject_and_unknown_is_one_line_and_an_admit_none(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon("--node-name", "n1", env=machine.env)
    daemon.admit(ptx())
    verdict = reject(daemon, "research", "train-42", ptx("gemm"), block=[2048, 2048])
    daemon.admin.Drain(pb.DrainRequest())
    unknown = reject(daemon, "vision", kernel="k")
    first, second = whole_log(daemon)
    assert first.pop("time") <= second["time"]
    assert first == {
        "node": "n1",
        "tenant": "research",
        "job": "train-42",
        "method": "Admit",
        "decision": "DECISION_REJECT",
        "kernel": "gemm",
        "module_digest": digest(ptx("gemm")),
        "device": machine.uuids[0],
        "device_name": "NVIDIA H100 80GB HBM3",
        "codes": ["CODE_BLOCK_DIM", "CODE_THREADS_DEVICE"],
        "driver_error": "CUDA_ERROR_INVALID_VALUE",
        "summary": verdict.summary,
    }
    expected = {"tenant": "vision", "decision": "DECISION_UNKNOWN", "kernel": "k"}
    assert (
        expected | {"reason": unknown.reason, "summary": unknown.summary}
    ).items() <= second.items()


def test_a_brief_batch_logs_what_a_full_one_does(start_daemon):
    daemon = start_daemon("--profile", "h100-sxm,t4")
    items = [{"module": ptx("gemm"), "grid": 2, "block": 32, "cluster": n} for n in (None, 2, 3)]
    with launchgate.Client(daemon.address, tenant="a") as client:
        for brief in (False, True):
            client.admit_batch(items, device="all", brief=brief)
    lines = [line | {"time": ""} for line in whole_log(daemon)]
    assert lines[:3] == lines[3:]
    assert [(line["device"], line["kernel"]) for line in lines[:3]] == [
        ("t4", "gemm"),
        ("h100-sxm", "gemm"),
        ("t4", "gemm"),
    ]


def test_verdicts_that_were_never_given_are_not_logged(start_daemon, fake_gpus):
    daemon = start_daemon(*PROFILE)
    items = [{"launch": {"grid": [0], "block": [32]}}, {"launch": {"block": [32]}}]
    request = pb.AdmitBatchRequest(modules=[{"data": ptx()}], items=items, tenant="a")
    assert refusal(daemon.stub.AdmitBatch, request)[0] == grpc.StatusCode.INVALID_ARGUMENT
    assert by_tenant(daemon) == {}
    assert whole_log(daemon) == []

    # The first GPU rejects the module, and on the second it turns out to have two kernels.
    daemon = start_daemon(env=fake_gpus(old_gpu(), gpu()).env)
    two = ptx("a", target="sm_90") + b".visible .entry b() { ret; }\n"
    with launchgate.Client(daemon.address) as client:
        items = [{"module": module, "grid": 0, "block": 32} for module in (two, ptx())]
        bad, _ = client.admit_batch(items, device="all", report_item_errors=True)
    assert bad.error is not None
    assert [line["kernel"] for line in whole_log(daemon)] == ["k", "k"]


def test_each_command_names_its_tenant_and_job(start_daemon, tmp_path):
    daemon = start_daemon("--profile", "t4", "--default-tenant", "pod", "--default-job", "own")
    hopper = tmp_path / "k.ptx"
    hopper.write_bytes(ptx(target="sm_90"))
    (tmp_path / "batch.jsonl").write_text(json.dumps({"module": "k.ptx", "grid": 1, "block": 32}))
    env = {"LAUNCHGATE_TENANT": "variable", "LAUNCHGATE_JOB": "j"}
    shape = ("--grid", 1, "--block", 32)
    for arguments, variables in [
        (("admit", hopper, *shape), {}),
        (("admit", hopper, *shape, "--tenant", "flag"), env),
        (("admit", hopper), env),
        (("admit", "--batch", tmp_path / "batch.jsonl", "--job", "b"), {}),
        (("check", SHIPPED / "libfrom_80.so", "--tenant", "c"), {}),
    ]:
        assert daemon.cli(*arguments, env=variables).returncode == 1
    placed = cli("place", hopper, *shape, "--node", daemon.address, "--tenant", "p")
    assert placed.returncode == 1
    lines = whole_log(daemon)
    assert [(line["method"], line["tenant"], line["job"]) for line in lines] == [
        ("Admit", "pod", "own"),
        ("Admit", "flag", "j"),
        ("Plan", "variable", "j"),
        ("AdmitBatch", "pod", "b"),
        ("CheckWorkload", "c", "own"),
        ("Place", "p", "own"),
    ]
    assert "libfrom_80.so: no code for sm_75" in lines[4]["summary"]
    assert "rmsnorm" in lines[4]["kernel"]


def test_callers_text_stays_text(start_daemon):
    daemon = start_daemon(*PROFILE)
    text = 'a"} 1\n{"tenant":"b"}\r\x1b[2J\0\\ \u2028\x9b\u202e 研究 %s'
    reject(daemon, text, text, kernel=text)
    reject(daemon, "é" * 100_000, "x" * 100_000, kernel="k" * 16000)
    assert (
        daemon.cli(
            "admit",
            SHIPPED / "libonly_90a.so",
            "--kernel=fp8_gemm",
            "--grid=0",
            "--block=1",
            "--tenant",
            "\udcff",
        ).returncode
        == 1
    )
    assert sum(by_tenant(daemon, decision="reject").values()) == 3
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", daemon.metrics().text)
    odd, long, no_utf8 = whole_log(daemon)
    raw = (daemon.folder / "decisions").read_text().split("\n")
    assert all(line.isprintable() and len(line.encode()) < 4096 for line in raw)
    assert (odd["tenant"], odd["job"]) == (text, text)
    assert long["tenant"] == "é" * 64 + "..." + "é" * 64
    assert "|status=blocked|fix=kernel_not_found" in long["summary"]
    assert no_utf8["tenant"] == r"\xff"


def test_a_flood_is_counted_and_leaves_room_for_other_tenants(start_daemon):
    daemon = start_daemon(*PROFILE, "--decision-log-lines", 5)
    reject_many(daemon, 1000, "loud")
    reject(daemon, "quiet")
    lines = daemon.decisions(7)
    assert [line["tenant"] for line in lines if "decision" in line] == ["loud"] * 5 + ["quiet"]
    assert [(line["tenant"], line["dropped"]) for line in lines if "dropped" in line] == [
        ("loud", 995)
    ]
    assert daemon.metric("decision_log_dropped_total") == 995
    wait_until(lambda: daemon.metric("decision_log_lines_total") == 6)
    assert by_tenant(daemon, decision="reject") == {"loud": 1000, "quiet": 1}


def test_a_log_that_nobody_reads_holds_up_no_request_and_no_stop(start_daemon):
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as pipe:
        daemon = start_daemon(*PROFILE, "--decision-log-lines", 1_000_000, stdout=pipe)
        for _ in range(4):
            reject_many(daemon, 2000, brief=True)
        reject(daemon, module=ptx(tag="cold"))
        assert daemon.metric("decision_log_dropped_total") > 3000
        assert daemon.stop() == 0


def test_a_log_that_cannot_be_written_is_counted_and_said_once(start_daemon):
    daemon = start_daemon(*PROFILE, "--decision-log", "/dev/full")
    reject_many(daemon, 3)
    wait_until(lambda: daemon.metric("decision_log_dropped_total") == 3)
    assert daemon.stop() == 0 and daemon.log.count("No space left") == 1


def test_where_the_log_goes(start_daemon, tmp_path):
    file = tmp_path / "decisions.jsonl"
    file.write_text('{"kernel": "earlier"}\n')
    for place in ("off", "stderr", file):
        daemon = start_daemon(*PROFILE, "--decision-log", place, cwd=tmp_path)
        reject(daemon, "a")
        assert by_tenant(daemon) == {"a": 1}
        assert whole_log(daemon) == []
        assert ('"tenant":"a"' in daemon.log) == (place == "stderr")
    assert [line["kernel"] for line in json_lines(file.read_text())] == ["earlier", "k"]
    assert list(tmp_path.iterdir()) == [file]


def test_a_closed_standard_output_sends_no_line_into_another_file(start_daemon):
    daemon = start_daemon(*PROFILE, under=["sh", "-c", 'exec "$@" >&-', "sh"])
    reject(daemon)
    assert os.readlink(f"/proc/{daemon.pid}/fd/1") == "/dev/null"


@pytest.mark.parametrize("name", ["missing/log", "pipe", "."])
def test_a_log_that_cannot_be_opened_ends_the_daemon(start_daemon, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    daemon = start_daemon(*PROFILE, "--decision-log", tmp_path / name, wait=False)
    assert daemon.wait_exit() == 1 and "--decision-log: cannot open" in daemon.log


def test_of_200_tenants_the_rejected_get_places_and_lines(start_daemon):
    daemon = start_daemon(*PROFILE)
    for number in range(200):
        request = admit_request(ptx())
        request.tenant = f"careful {number}"
        daemon.stub.Admit(request, timeout=PATIENCE)
    reject_many(daemon, 1000, "loud")
    reject(daemon, "quiet")
    assert by_tenant(daemon, decision="reject") == {"loud": 1000, "quiet": 1}
    assert len(daemon.metrics().select("launchgate_tenant_start_time_seconds")) == 50 + 2
    assert [line["tenant"] for line in whole_log(daemon) if "decision" in line][-1] == "quiet"


def test_tenants_with_no_place_in_the_metrics_do_not_share_a_rate(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-tenants", 0, "--decision-log-lines", 5)
    reject_many(daemon, 1000, "loud")
    reject(daemon, "quiet")
    lines = [(line["tenant"], line.get("dropped")) for line in whole_log(daemon)]
    assert lines.count(("quiet", None)) == 1 and ("loud", 995) in lines


def test_tenants_are_bounded_and_add_up_to_the_released_series(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-tenants", 2)
    for tenant in ["", "a", "other", "b", *map(str, range(30)), "a"]:
        reject(daemon, tenant, "a job")
    expected = {"none": 1, "a": 2, "b": 1, "other": 31}
    assert by_tenant(daemon, decision="reject") == expected
    assert by_tenant(daemon, "tenant_violations_total", code="CODE_BLOCK_DIM") == expected
    metrics = daemon.metrics()
    assert metrics.select("launchgate_verdicts_total", decision="reject") == [
        ({"decision": "reject"}, 35)
    ]
    assert metrics.select("launchgate_violations_total", code="CODE_BLOCK_DIM") == [
        ({"code": "CODE_BLOCK_DIM"}, 35)
    ]
    assert "a job" not in metrics.text
    assert "29" in [line.get("tenant") for line in daemon.decisions(35)]
