"""Many callers and large modules at once: joined uploads, and the bound on what is received."""

import socket
import struct
import time
from random import Random

import grpc
import pytest
from grpc import StatusCode

from certificates import Authority
from harness import PATIENCE, admit_request, digest, pb, ptx, refusal, wait_until

PROFILE = ("--profile", "h100-sxm")
# Too large for the cache, and for the queue of the smaller requests.
LARGE = 17 << 20
ONE_AT_A_TIME = ("--max-upload-bytes", LARGE + 1000)


def large(module):
    """The driver reads PTX up to a NUL, so this compiles as quickly as the module itself."""
    return module.ljust(LARGE, b"\0")


def decisions(calls):
    return [call.result().verdicts[0].decision for call in calls]


class StalledUpload:
    """A client that begins a large request, in bare HTTP/2, and sends no more of it."""

    def __init__(self, daemon, method="Admit", size=LARGE):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(daemon.socket))
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": f"/launchgate.v1.LaunchGateService/{method}",
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        block = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items()).encode()
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.frame(kind=4, flags=0, stream=0, payload=b"")
        self.frame(kind=1, flags=4, stream=1, payload=block)
        self.data(struct.pack(">BI", 0, size))

    def frame(self, kind, flags, stream, payload):
        header = len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream)
        self.socket.sendall(header + payload)

    def data(self, payload):
        self.frame(kind=0, flags=0, stream=1, payload=payload)

    def finish(self, message):
        for at in range(0, len(message), 16384):
            self.data(message[at : at + 16384])
            # So as to keep within the window without reading its updates.
            time.sleep(0.005)
        self.frame(kind=0, flags=1, stream=1, payload=b"")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()


def test_a_digest_joins_the_compile_of_a_module_too_large_to_cache(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    module = large(compiler.module("hang"))
    calls = [daemon.admit_later(module)]
    compiler.wait_for("hang")
    calls += [daemon.admit_later(digest(module), daemon.connect()) for _ in range(20)]
    wait_until(lambda: daemon.metric("cache_misses_total") == 21, "all to wait")
    compiler.cure()
    assert decisions(calls) == [pb.DECISION_ADMIT] * 21
    assert len(compiler.calls("hang")) == 1
    assert daemon.metric("rpc_errors_total", code="NOT_FOUND") == 0


def test_one_caller_is_told_to_upload_and_the_rest_wait_for_it(start_daemon):
    daemon = start_daemon(*PROFILE)
    module = large(ptx())
    # While any upload is under way, the rest wait however slow this test is.
    with StalledUpload(daemon):
        wait_until(lambda: daemon.metric("upload_bytes"), "its turn")
        calls = [daemon.admit_later(digest(module), daemon.connect()) for _ in range(20)]
        (told,) = wait_until(lambda: [call for call in calls if call.done()], "a miss")
        assert told.code() == StatusCode.NOT_FOUND
        calls.remove(told)
        assert daemon.admit(module).decision == pb.DECISION_ADMIT
        assert decisions(calls) == [pb.DECISION_ADMIT] * 19


def test_nobody_waits_long_for_an_upload_that_never_begins(daemon):
    request = admit_request(digest(ptx(tag="never sent")))
    assert [refusal(daemon.stub.Admit, request)[0] for _ in range(2)] == [StatusCode.NOT_FOUND] * 2


def test_a_caller_stops_waiting_in_time_to_upload_it_itself(start_daemon):
    daemon = start_daemon(*PROFILE)
    request = admit_request(digest(ptx()))
    with StalledUpload(daemon):
        wait_until(lambda: daemon.metric("upload_bytes"), "its turn")
        assert refusal(daemon.stub.Admit, request)[0] == StatusCode.NOT_FOUND
        assert daemon.stub.Admit.future(request, timeout=6).code() == StatusCode.NOT_FOUND


@pytest.mark.parametrize("tls", [False, True])
def test_large_requests_wait_their_turn_and_others_pass(start_daemon, compiler, tmp_path, tls):
    authority = Authority(tmp_path, "ours")
    flags = ("--listen", "127.0.0.1:0", *(authority.flags if tls else ()))
    daemon = start_daemon(*compiler.flags, *ONE_AT_A_TIME, *flags, "--workers", 2)
    credentials = grpc.ssl_channel_credentials(authority.ca.read_bytes()) if tls else None
    stubs = [daemon.connect(daemon.tcp_address, credentials) for _ in range(2)]
    calls = [daemon.admit_later(large(compiler.module("hang", n)), stubs[n % 2]) for n in range(5)]
    compiler.wait_for("hang")
    wait_until(lambda: daemon.metric("uploads_waiting") == 4, "the others to wait")
    assert LARGE < daemon.metric("upload_bytes") < 2 * LARGE
    # On the very connections that are held back.
    smaller = [daemon.admit_later(ptx().ljust(2 << 20, b"\0"), stub) for stub in stubs]
    assert decisions(smaller) == [pb.DECISION_ADMIT] * 2
    assert len(compiler.calls("hang")) == 1
    calls.pop().cancel()
    compiler.cure()
    assert decisions(calls) == [pb.DECISION_ADMIT] * 4
    wait_until(lambda: daemon.metric("upload_bytes") == 0, "the room to be given back")
    assert daemon.metric("uploads_waiting") == 0


def test_a_compressed_request_is_charged_all_that_it_may_become(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    request = admit_request(large(compiler.module("hang") + b"\0" + Random(1).randbytes(1 << 20)))
    call = daemon.stub.Admit.future(request, timeout=PATIENCE, compression=grpc.Compression.Gzip)
    compiler.wait_for("hang")
    assert daemon.metric("upload_bytes") >= LARGE
    compiler.cure()
    assert decisions([call]) == [pb.DECISION_ADMIT]


def test_a_stalled_upload_is_dropped_only_when_another_waits(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME, "--upload-timeout-seconds", 0.5)
    with StalledUpload(daemon):
        wait_until(lambda: daemon.metric("upload_bytes") == LARGE, "its turn")
        time.sleep(1.2)
        assert daemon.metric("upload_bytes") == LARGE
        assert daemon.admit(large(ptx())).decision == pb.DECISION_ADMIT
    assert "--upload-timeout-seconds" in daemon.log


def test_a_client_that_does_not_read_its_answer_holds_no_room(start_daemon):
    daemon = start_daemon(*PROFILE)
    items = [{"launch": {"grid": [1], "block": [32]}}] * 1000
    request = pb.AdmitBatchRequest(modules=[{"data": ptx().ljust(1 << 20, b"\0")}], items=items)
    with StalledUpload(daemon, "AdmitBatch", request.ByteSize()) as deaf:
        wait_until(lambda: daemon.metric("upload_bytes"), "its turn")
        deaf.finish(request.SerializeToString())
        wait_until(lambda: daemon.metric("verdicts_total") == 1000, "the answer")
        wait_until(lambda: daemon.metric("upload_bytes") == 0, "the room to be given back")


def test_a_client_that_goes_away_gives_back_its_place(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME, "--upload-timeout-seconds", 1000)
    with StalledUpload(daemon), StalledUpload(daemon):
        wait_until(lambda: daemon.metric("uploads_waiting") == 1, "one to wait")
    wait_until(lambda: daemon.metric("upload_bytes") == 0, "the room to be given back")
    assert daemon.metric("uploads_waiting") == 0


def test_a_client_that_sends_out_of_turn_is_dropped(start_daemon):
    daemon = start_daemon(*PROFILE, *ONE_AT_A_TIME, "--upload-timeout-seconds", 1000)
    with StalledUpload(daemon):
        wait_until(lambda: daemon.metric("upload_bytes"), "its turn")
        with StalledUpload(daemon) as impatient, pytest.raises(ConnectionError):
            for _ in range(1000):
                impatient.data(bytes(16384))
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
