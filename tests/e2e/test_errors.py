"""Errors that a program can act on, the errors of single items, and "cannot judge"."""

import json

import grpc
import pytest

from harness import MODULES, PATIENCE, PTXAS, admit_request, digest, json_lines, pb, ptx, wait_until

PROFILE = ("--profile", "h100-sxm")
LAUNCH = {"grid": [1], "block": [32]}


def details_of(error):
    details = pb.ErrorDetails()
    assert error.details[0].Unpack(details)
    return details


def read_error(call):
    """The Error in the trailer of a failed call, which has to agree with the call's own status."""
    error = pb.Error.FromString(dict(call.trailing_metadata())["grpc-status-details-bin"])
    assert (error.code, error.message) == (call.code().value[0], call.details())
    return error


def failure(method, request):
    with pytest.raises(grpc.RpcError) as raised:
        method(request, timeout=PATIENCE)
    return read_error(raised.value)


def batch(modules, **fields):
    items = [{"module": index, "launch": LAUNCH} for index in range(len(modules))]
    return pb.AdmitBatchRequest(modules=modules, items=items, **fields)


def uncached(count):
    return [{"digest": digest(b"uncached %d" % number)} for number in range(count)]


def overload(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--max-queue-jobs", 1)
    hung = daemon.admit_later(compiler.module("hang"))
    compiler.wait_for("hang")
    error = failure(daemon.stub.Admit, admit_request(ptx()))
    hung.cancel()
    return error


@pytest.mark.parametrize(
    ("flag", "value", "limit", "remedy"),
    [
        ("--max-module-bytes", 100, "MODULE_BYTES", "UNSPECIFIED"),
        ("--max-image-bytes", 100, "IMAGE_BYTES", "UNSPECIFIED"),
        ("--max-name-bytes", 1, "NAME_BYTES", "UNSPECIFIED"),
        ("--max-batch", 1, "BATCH_ITEMS", "SPLIT_BATCH"),
        ("--max-queue-bytes", 100, "QUEUE_BYTES", "SPLIT_BATCH"),
    ],
)
def test_an_error_names_the_limit_and_the_remedy(start_daemon, flag, value, limit, remedy):
    daemon = start_daemon(*PROFILE, flag, value)
    request = pb.AdmitBatchRequest(
        modules=[{"data": (MODULES / "mix_01.fatbin").read_bytes()}],
        items=[{"launch": LAUNCH | {"kernel": "k0"}}] * 2,
    )
    expected = pb.ErrorDetails(limit=f"LIMIT_{limit}", limit_value=value, remedy=f"REMEDY_{remedy}")
    assert details_of(failure(daemon.stub.AdmitBatch, request)) == expected


def test_an_overloaded_daemon_says_to_retry(start_daemon, compiler):
    expected = pb.ErrorDetails(remedy="REMEDY_RETRY_LATER", limit="LIMIT_QUEUE_JOBS", limit_value=1)
    assert details_of(overload(start_daemon, compiler)) == expected


def test_a_miss_lists_its_digests_and_fits_in_the_trailers(daemon):
    few = details_of(failure(daemon.stub.AdmitBatch, batch(uncached(2))))
    assert sorted(few.missing_digests) == sorted(module["digest"] for module in uncached(2))
    assert (few.remedy, few.more_digests_missing) == (pb.REMEDY_SEND_BYTES, False)
    many = failure(daemon.stub.AdmitBatch, batch(uncached(500)))
    assert details_of(many).more_digests_missing
    # gRPC clients begin to refuse trailers at 8 KiB, and binary ones may travel as base64.
    assert len(many.message) + many.ByteSize() * 4 / 3 < 7500


def test_the_phrases_that_released_clients_match_are_kept(start_daemon, compiler):
    """The C++ client of release 0.1.0 knows no details. It picks the modules to send by the digests
    in the message, sends all of them after "more", waits out an overload after "; try again", and
    splits a batch after "(--max-queue-bytes)". Programs built on it would break without these."""
    stub = start_daemon(*PROFILE, "--max-queue-bytes", 1000).stub
    message = failure(stub.AdmitBatch, batch(uncached(2))).message
    assert all(module["digest"] in message for module in uncached(2))
    assert not message.endswith("more")
    assert failure(stub.AdmitBatch, batch(uncached(100))).message.endswith("more")
    too_large = batch([{"data": ptx(tag="x" * 1000)}])
    assert failure(stub.AdmitBatch, too_large).message.endswith("(--max-queue-bytes)")
    assert overload(start_daemon, compiler).message.endswith("; try again")


def test_the_client_splits_a_batch_of_too_many_bytes(start_daemon, tmp_path):
    daemon = start_daemon(*PROFILE, "--max-queue-bytes", 1000)
    lines = []
    for number in range(30):
        (tmp_path / f"{number}.ptx").write_bytes(ptx(f"k{number}"))
        lines.append(json.dumps(LAUNCH | {"module": f"{number}.ptx"}))
    (tmp_path / "batch.jsonl").write_text("\n".join(lines))
    verdicts = json_lines(daemon.cli("admit", "--batch", tmp_path / "batch.jsonl", "--json").stdout)
    assert [verdict["kernel"] for verdict in verdicts] == [f"k{number}" for number in range(30)]


def test_a_bad_item_gets_its_own_error_if_the_caller_asks(start_daemon):
    daemon = start_daemon("--profile", "h100-sxm,l4", "--max-image-bytes", 100)
    modules = [
        ptx(),
        (MODULES / "mix_01.fatbin").read_bytes(),
        (MODULES / "nvcc_sm_90.cubin").read_bytes(),
    ]
    request = pb.AdmitBatchRequest(
        modules=[*({"data": module} for module in modules), {"digest": "not one"}],
        device="all",
        items=[
            {"launch": LAUNCH | {"grid": [7]}},
            {"launch": {"grid": [1]}},
            {"launch": LAUNCH, "device": "absent"},
            {"launch": LAUNCH, "module": 9},
            {"launch": LAUNCH, "module": 1},
            {"launch": LAUNCH, "module": 2},
            {"launch": LAUNCH, "module": 3},
            {"launch": LAUNCH | {"grid": [8]}},
        ],
    )
    with pytest.raises(grpc.RpcError):
        daemon.stub.AdmitBatch(request)
    request.report_item_errors = True
    response = daemon.stub.AdmitBatch(request)
    assert [verdict.envelope.grid_blocks for verdict in response.verdicts] == [7, 7, 8, 8]
    causes = [
        "no block",
        "no device",
        "no module 9",
        "--max-image-bytes",
        "name a kernel",
        "digest",
    ]
    for index, (entry, cause) in enumerate(zip(response.item_errors, causes, strict=True), 1):
        assert (entry.item, entry.error.code) == (index, grpc.StatusCode.INVALID_ARGUMENT.value[0])
        assert cause in entry.error.message
    assert details_of(response.item_errors[3].error).limit == pb.LIMIT_IMAGE_BYTES
    assert daemon.metric("verdicts_total") == 4


def write_ptxas(path, script):
    draft = path.with_suffix(".new")
    draft.write_text(f"#!/bin/sh\n{script}\n")
    draft.chmod(0o755)
    draft.replace(path)
    return path


@pytest.mark.parametrize("cause", ["no ptxas", "unknown target"])
def test_what_cannot_be_judged_is_tried_once_and_keeps_the_worker(start_daemon, tmp_path, cause):
    ptxas = write_ptxas(tmp_path / "ptxas", f'exec {PTXAS} "$@"')
    profile = json.loads(start_daemon(*PROFILE).cli("devices", "--json").stdout)
    profile["devices"][0]["caps"]["compute_major"] = 7
    (tmp_path / "volta.json").write_text(json.dumps(profile))
    daemon = start_daemon("--profile", tmp_path / "volta.json", "--ptxas", ptxas)
    if cause == "no ptxas":
        ptxas.unlink()
    verdicts = [daemon.admit(ptx(target="sm_70"))]
    workers = daemon.workers("compiler")
    verdicts += [daemon.admit(ptx(target="sm_70")) for _ in range(50)]
    assert all(v.decision == pb.DECISION_UNKNOWN and "ptxas" in v.reason for v in verdicts)
    # Noticing that ptxas has gone starts a new key.
    assert daemon.metric("compile_duration_seconds_count") <= (2 if cause == "no ptxas" else 1)
    assert len(workers) == 1 and daemon.workers("compiler") == workers
    assert daemon.metric("worker_failures_total") == 0


def test_a_replaced_ptxas_gets_facts_of_its_own(start_daemon, tmp_path):
    ptxas = write_ptxas(tmp_path / "ptxas", f'exec {PTXAS} "$@"')
    daemon = start_daemon(*PROFILE, "--ptxas", ptxas)
    assert daemon.admit(ptx()).basis.compiler_version.startswith("13.0")
    write_ptxas(
        ptxas, f'[ "$1" = --version ] && exec echo "release 99.0, V99.0.1"\nexec {PTXAS} "$@"'
    )
    wait_until(lambda: daemon.admit(ptx()).basis.compiler_version == "99.0.1", "the new ptxas")
