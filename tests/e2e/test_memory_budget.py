"""What each call is charged, who waits, who is refused, and who is dropped."""

import contextlib
import gzip
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode

import launchgate
from bare_http2 import DEFAULT_WINDOW, Connection
from certificates import Authority
from harness import PATIENCE, admit_request, digest, pb, ptx, refusal, wait_until
from large_calls import (
    CHARGES_ALONE,
    LARGE,
    ONE_AT_A_TIME,
    PROFILE,
    admit_declared,
    decisions,
    declared,
    details_of,
    large,
    stall_upload,
)

ADMIT = pb.DECISION_ADMIT
GZIP = grpc.Compression.Gzip


def warm_batch(daemon, items):
    daemon.admit(ptx())
    launches = [{"launch": {"grid": [1 + n], "block": [32]}} for n in range(items)]
    return pb.AdmitBatchRequest(modules=[{"digest": digest(ptx())}], items=launches)


def wait_until_idle(daemon):
    wait_until(lambda: daemon.metric("call_memory_bytes") == 0, "all memory to be given back")
    assert daemon.metric("uploads_waiting") == daemon.metric("upload_bytes") == 0


@pytest.fixture
def full(start_daemon, compiler):
    """A daemon whose room for large requests is taken until the compiler is cured."""
    daemon = start_daemon(*compiler.flags, *ONE_AT_A_TIME, "--workers", 2)
    daemon.admit(ptx())
    call = admit_declared(daemon.connect(), large(compiler.module("hang")))
    compiler.wait_for("hang")
    yield daemon
    compiler.cure()
    assert decisions([call]) == [ADMIT]
    wait_until_idle(daemon)


@pytest.mark.parametrize("tls", [False, True])
def test_declared_requests_wait_their_turn_and_others_pass(start_daemon, compiler, tmp_path, tls):
    authority = Authority(tmp_path, "ours")
    flags = ("--listen", "127.0.0.1:0", *(authority.flags if tls else ()))
    daemon = start_daemon(*compiler.flags, *ONE_AT_A_TIME, *flags, "--workers", 2)
    credentials = grpc.ssl_channel_credentials(authority.ca.read_bytes()) if tls else None
    stubs = [daemon.connect(daemon.tcp_address, credentials) for _ in range(2)]
    calls = [admit_declared(stubs[n % 2], large(compiler.module("hang", n))) for n in range(5)]
    compiler.wait_for("hang")
    wait_until(lambda: daemon.metric("uploads_waiting") == 4, "the others to wait")
    assert LARGE < daemon.metric("call_memory_bytes") < 2 * LARGE
    # On the very connections that are held back.
    smaller = [admit_declared(stub, large(ptx(), 2 << 20)) for stub in stubs]
    assert decisions(smaller) == [ADMIT] * 2
    assert len(compiler.calls("hang")) == 1
    calls.pop().cancel()
    compiler.cure()
    assert decisions(calls) == [ADMIT] * 4
    wait_until_idle(daemon)
    assert daemon.metric("shed_requests_total") == 0


def test_our_clients_declare_and_so_are_never_refused(full, compiler, tmp_path):
    (tmp_path / "k.ptx").write_bytes(large(ptx(tag="cli")))
    with ThreadPoolExecutor() as pool, launchgate.Client(full.address) as client:
        command = pool.submit(full.cli, "admit", tmp_path / "k.ptx", "--grid", 1, "--block", 32)
        verdict = pool.submit(client.admit, large(ptx(tag="python")), grid=1, block=32)
        wait_until(lambda: full.metric("uploads_waiting") == 2, "both to wait")
        compiler.cure()
        assert command.result().returncode == 0 and verdict.result()
    assert full.metric("shed_requests_total") == 0


def test_an_undeclared_request_is_told_to_retry_and_small_ones_pass(full):
    call = full.admit_later(large(ptx()))
    assert call.code() == StatusCode.UNAVAILABLE and call.details().endswith("; try again")
    assert details_of(call) == pb.ErrorDetails(
        remedy=pb.REMEDY_RETRY_LATER, limit=pb.LIMIT_CALL_MEMORY_BYTES, limit_value=128 << 20
    )
    assert full.admit(digest(ptx())).decision == ADMIT
    assert full.admit(large(ptx(), 2 << 20)).decision == ADMIT


def be_refused_for_a_while(daemon):
    """Long enough to earn a pause of 8 s."""
    for _ in range(3):
        assert daemon.admit_later(large(ptx())).code() == StatusCode.UNAVAILABLE
        time.sleep(1)


def test_a_caller_that_keeps_retrying_waits_unread_until_there_is_room(full, compiler):
    be_refused_for_a_while(full)
    call = full.admit_later(large(ptx()))
    wait_until(lambda: full.metric("uploads_waiting") == 1, "the retry to be paused")
    compiler.cure()
    assert decisions([call]) == [ADMIT]


def test_a_second_call_on_the_connection_is_answered_and_ends_the_pause(full):
    be_refused_for_a_while(full)
    retry = full.admit_later(large(ptx()))
    wait_until(lambda: full.metric("uploads_waiting") == 1, "the retry to be paused")
    assert full.admit(digest(ptx())).decision == ADMIT
    assert retry.code() == StatusCode.UNAVAILABLE


def test_batches_that_wait_for_an_upload_make_way_for_it(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-call-memory-bytes", "96MiB", *CHARGES_ALONE)
    items = [{"launch": {"grid": [1], "block": [32]}}] * 5000
    by_digest = pb.AdmitBatchRequest(modules=[{"digest": digest(ptx())}], items=items)
    assert refusal(daemon.stub.AdmitBatch, by_digest)[0] == StatusCode.NOT_FOUND
    joined = [daemon.connect().AdmitBatch.future(by_digest, timeout=PATIENCE) for _ in range(20)]
    # The first of them give up long before their patience with the upload would end.
    wait_until(lambda: sum(call.done() for call in joined) >= 10, "room", timeout=25)
    upload = pb.AdmitBatchRequest(modules=[{"data": ptx()}], items=items)
    assert len(daemon.stub.AdmitBatch(upload, timeout=PATIENCE).verdicts) == 5000
    assert {call.code() for call in joined} <= {StatusCode.OK, StatusCode.NOT_FOUND}


def test_waiting_requests_do_not_keep_an_administrator_out(start_daemon):
    flags = ("--max-waiting-requests", 1, "--upload-timeout-seconds", 1000)
    daemon = start_daemon(*PROFILE, *flags)
    with Connection(daemon.socket) as connection:
        stall_upload(daemon, connection)
        assert daemon.admit_later(ptx()).code() == StatusCode.UNAVAILABLE
        assert daemon.admin.Drain(pb.DrainRequest()).devices


def test_an_answer_that_outgrows_its_reservation_is_whole_and_counted_once(start_daemon):
    daemon = start_daemon(*PROFILE)
    module = ptx("k" * 10000)
    daemon.admit(module)
    items = [{"launch": {"grid": [1], "block": [32]}}] * 200
    request = pb.AdmitBatchRequest(modules=[{"digest": digest(module)}], items=items)
    assert len(daemon.stub.AdmitBatch(request, timeout=PATIENCE).verdicts) == 200
    assert (daemon.metric("verdicts_total"), daemon.metric("cache_hits_total")) == (201, 1)


def test_many_undeclared_uploads_are_cut_off_before_they_have_arrived(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-call-memory-bytes", "32MiB", "--cache-bytes", "1MiB")
    with Connection(daemon.socket) as connection:
        calls = [connection.start("Admit", 100 << 20).send(bytes(12 << 20)) for _ in range(6)]
        wait_until(lambda: sum(not call.ended for call in calls) <= 2, "all but two to be refused")
        assert not calls[0].ended, "the oldest goes on"


@pytest.mark.parametrize("compression", [GZIP, grpc.Compression.Deflate])
@pytest.mark.parametrize("size", [10 << 10, LARGE])
def test_compressed_requests_work(daemon, compression, size):
    request = admit_request(large(ptx(), size))
    response = daemon.stub.Admit(request, timeout=PATIENCE, compression=compression)
    assert response.verdicts[0].decision == ADMIT


def test_a_compressed_request_is_charged_what_it_becomes(full, compiler):
    """Each of these is a few KiB as sent, and declares nothing."""
    request = admit_request(large(compiler.module("hang", "gzip"), 30 << 20))
    calls = [full.stub.Admit.future(request, timeout=PATIENCE, compression=GZIP) for _ in range(3)]
    wait_until(lambda: full.metric("uploads_waiting") == 3, "all to wait")
    assert len(compiler.calls("hang")) == 1
    for size in (10 << 10, 1 << 20):
        cached = admit_request(large(ptx(), size))
        assert full.stub.Admit(cached, timeout=PATIENCE, compression=GZIP).verdicts[0].kernel == "k"
    compiler.cure()
    assert decisions(calls) == [ADMIT] * 3


def test_a_request_that_decompresses_past_the_limit_is_refused_for_good(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-module-bytes", "1MiB")
    request = admit_request(large(ptx(), 18 << 20))
    for compression in (GZIP, None):
        for call in (
            daemon.stub.Admit.future(request, timeout=PATIENCE, compression=compression),
            declared(daemon.stub.Admit, request, compression=compression),
        ):
            assert call.code() == StatusCode.RESOURCE_EXHAUSTED


@pytest.mark.parametrize("encoding, pack", [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_every_method_takes_a_message_that_is_compressed_however_small(daemon, encoding, pack):
    """Go's and Java's clients compress what C's would leave plain."""
    health = pb.HealthCheckRequest(service="liveness").SerializeToString()
    serving = pb.HealthCheckResponse(status="SERVING").SerializeToString()
    with Connection(daemon.socket) as connection:
        path = "/grpc.health.v1.Health/"
        assert connection.call(path + "Check", pack(health), encoding=encoding).answer() == serving
        watch = connection.call(path + "Watch", pack(health), encoding=encoding)
        connection.wait_for(lambda: watch.received[5:] == serving)
        assert connection.call("ListDevices", pack(b""), encoding=encoding).answer()
        damaged = pack(health)[:-6] + b"broken" * 3
        assert connection.call(path + "Check", damaged, encoding=encoding).answer() is None


def test_a_workload_is_charged_what_it_takes_once_parsed(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME)
    # Of 3 MB, which as a module would pass the stalled upload in a smaller share.
    part = {"path": "lib.so", "fatbins": [{"images": [{"target": "sm_90"}] * 6}] * 100}
    request = pb.CheckWorkloadRequest(workload={"parts": [part] * 550})
    with Connection(daemon.socket) as connection:
        stall_upload(daemon, connection)
        call = declared(daemon.stub.CheckWorkload, request)
        wait_until(lambda: daemon.metric("uploads_waiting") == 1, "the workload to wait")
        assert decisions([admit_declared(daemon.stub, large(ptx(), request.ByteSize()))]) == [ADMIT]
    assert len(call.result().devices) == 1


def test_a_request_of_countless_empty_fields_is_not_parsed_to_its_end(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-module-bytes", "1MiB")
    empty_item = pb.AdmitBatchRequest(items=[{}]).SerializeToString()
    method = daemon.channel().unary_unary("/launchgate.v1.LaunchGateService/AdmitBatch")
    code, message = refusal(method, empty_item * (8 << 20))
    assert code == StatusCode.OUT_OF_RANGE and "once it is parsed" in message
    wait_until_idle(daemon)


@pytest.mark.parametrize("frozen", [False, True])
def test_an_unread_answer_is_charged_and_dropped_when_another_needs_the_room(start_daemon, frozen):
    flags = ("--max-call-memory-bytes", "48MiB", *CHARGES_ALONE, "--upload-timeout-seconds", 0.5)
    daemon = start_daemon(*PROFILE, *flags)
    request = warm_batch(daemon, 10000)
    deaf = Connection(daemon.socket) if frozen else Connection(daemon.socket, DEFAULT_WINDOW)
    with deaf:
        deaf.call("Ping", b"").answer()
        if frozen:
            deaf.freeze()
        deaf.call("AdmitBatch", request.SerializeToString())
        wait_until(lambda: daemon.metric("verdicts_total") == 10001, "the answer")
        time.sleep(0.5)
        assert daemon.metric("call_memory_bytes") > 2 << 20
        assert daemon.metric("dropped_transfers_total") == 0
        assert len(daemon.stub.AdmitBatch(request, timeout=PATIENCE).verdicts) == 10000
        wait_until_idle(daemon)
        assert daemon.metric("dropped_transfers_total") == 1
        # Only a connection that takes no byte at all is closed.
        assert frozen or deaf.call("ListDevices", b"").answer()
        assert not frozen or wait_until(lambda: "closed 1 connection" in daemon.log)


def test_long_answers_wait_for_memory_and_short_ones_do_not(start_daemon):
    flags = ("--max-call-memory-bytes", "48MiB", *CHARGES_ALONE, "--upload-timeout-seconds", 1000)
    daemon = start_daemon(*PROFILE, *flags)
    request = warm_batch(daemon, 10000)
    with Connection(daemon.socket, DEFAULT_WINDOW) as deaf:
        deaf.call("AdmitBatch", request.SerializeToString())
        wait_until(lambda: daemon.metric("verdicts_total") == 10001, "the answer")
        batch = daemon.stub.AdmitBatch.future(request, timeout=PATIENCE)
        workload = pb.CheckWorkloadRequest(workload={"parts": [{"path": "a.so"}]})
        check = daemon.stub.CheckWorkload.future(workload, timeout=PATIENCE)
        wait_until(lambda: daemon.metric("uploads_waiting") == 2, "both to wait")
        brief = warm_batch(daemon, 1000)
        brief.brief = True
        for small in (warm_batch(daemon, 250), brief):
            assert len(daemon.stub.AdmitBatch(small, timeout=PATIENCE).verdicts) == len(small.items)
    assert len(batch.result().verdicts) == 10000 and check.result().devices


def test_a_stalled_upload_is_dropped_when_another_waits_and_its_connection_is_kept(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME, "--upload-timeout-seconds", 0.5)
    warm = admit_request(ptx()).SerializeToString()
    with Connection(daemon.socket) as proxy:
        stalled = stall_upload(daemon, proxy)
        time.sleep(1)
        assert not stalled.ended
        other = admit_request(large(ptx())).SerializeToString()
        assert proxy.call("Admit", other, declare=True).answer()
        assert stalled.answer() is None
        assert proxy.call("Admit", warm).answer()


def test_a_slow_upload_that_is_in_nobodys_way_gets_its_verdict(start_daemon):
    daemon = start_daemon(*PROFILE, "--upload-timeout-seconds", 0.01)
    request = admit_request(large(ptx())).SerializeToString()
    with Connection(daemon.socket) as proxy:
        slow = proxy.start("Admit", len(request)).send(request[:1000])
        time.sleep(0.5)
        assert proxy.call("Admit", admit_request(ptx()).SerializeToString()).answer()
        assert slow.send(request[1000:], last=True).answer()


def test_a_client_that_goes_away_gives_back_its_place(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME, "--upload-timeout-seconds", 1000)
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(Connection(daemon.socket)).start("Admit", LARGE, declare=True)
        wait_until(lambda: daemon.metric("uploads_waiting") == 1, "one to wait")
    wait_until_idle(daemon)


@pytest.mark.parametrize("size", ["200000", "1" + "0" * 30, "-5", "plenty"])
def test_a_wrong_declaration_changes_no_verdict(daemon, size):
    for module in (ptx(), large(ptx())):
        metadata = [("launchgate-request-bytes", size)]
        response = daemon.stub.Admit(admit_request(module), timeout=PATIENCE, metadata=metadata)
        assert response.verdicts[0].decision == ADMIT
    wait_until_idle(daemon)


def test_the_released_flag_still_sizes_the_budget(start_daemon):
    def limit(*flags):
        return start_daemon(*PROFILE, *flags).metric("call_memory_limit_bytes") / 2**20

    assert limit() == limit("--max-upload-bytes", "256MiB") == 768
    assert limit("--max-upload-bytes", "10MiB") == 30
    assert limit("--max-upload-bytes", "10MiB", *ONE_AT_A_TIME) == 128
