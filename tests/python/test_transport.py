"""Digests, retries, splitting, deadlines and TLS in the Python clients."""

import asyncio
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import launchgate
from certificates import Authority
from harness import PATIENCE, pb, ptx, wait_until
from launchgate.v1 import service_pb2_grpc

PROFILE = ("--profile", "h100-sxm")
SHAPE = {"grid": 1, "block": 32}


def padded(size, tag=""):
    return ptx(tag=tag).ljust(size, b"\n")


class Relay(service_pb2_grpc.LaunchGateServiceServicer):
    """Passes calls to a daemon and keeps them. Like release 0.1.0, it gives no error details."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.requests = []
        self.refusals = 0

    def relay(self, method, request, context):
        self.requests.append(request)
        if self.refusals:
            self.refusals -= 1
            context.abort(grpc.StatusCode.UNAVAILABLE, "busy")
        try:
            return method(request, timeout=PATIENCE)
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    def Ping(self, request, context):
        return pb.PingResponse()

    def Admit(self, request, context):
        return self.relay(self.daemon.stub.Admit, request, context)

    def AdmitBatch(self, request, context):
        return self.relay(self.daemon.stub.AdmitBatch, request, context)


@pytest.fixture
def relay(start_daemon):
    relay = Relay(start_daemon(*PROFILE, "--max-batch", 4))
    relay.address = f"unix:{relay.daemon.folder}/relay"
    with ThreadPoolExecutor() as pool:
        server = grpc.server(pool)
        service_pb2_grpc.add_LaunchGateServiceServicer_to_server(relay, server)
        server.add_insecure_port(relay.address)
        server.start()
        yield relay
        server.stop(None).wait()


def test_the_bytes_are_sent_only_on_a_miss(connect, relay):
    client = connect(relay.address)
    assert client.admit(ptx(), **SHAPE) and client.admit(ptx(), **SHAPE)
    assert [r.module.WhichOneof("content") for r in relay.requests] == ["digest", "data", "digest"]


def test_a_daemon_that_gives_no_details_is_retried_and_gets_smaller_batches(connect, relay):
    client = connect(relay.address, reconnect_for=0)
    relay.refusals = 3
    verdicts = client.admit_batch({"module": ptx(), "grid": n, "block": 32} for n in range(1, 11))
    assert [verdict.envelope.grid_blocks for verdict in verdicts] == [*range(1, 11)]
    assert sum(request.modules[0].HasField("data") for request in relay.requests) == 1


def test_a_batch_is_split_by_items_and_by_bytes(connect, start_daemon):
    daemon = start_daemon(*PROFILE, "--max-batch", 7, "--max-module-bytes", "6MiB")
    modules = [padded(5 << 20, tag) for tag in "abcde"] + [ptx()] * 20
    items = [{"module": module, "grid": n + 1, "block": 32} for n, module in enumerate(modules)]
    verdicts = connect(daemon.address).admit_batch(items)
    assert [verdict.envelope.grid_blocks for verdict in verdicts] == [*range(1, 26)]
    assert daemon.metric("rpc_errors_total", code="OUT_OF_RANGE") > 0


@pytest.mark.parametrize("size", [2 << 20, 20 << 20], ids=["by the daemon", "by gRPC"])
def test_a_module_past_the_limit_is_refused(connect, start_daemon, size):
    client = connect(start_daemon(*PROFILE, "--max-module-bytes", "1MiB").address)
    with pytest.raises(launchgate.InvalidRequest, match="--max-module-bytes") as raised:
        client.admit(padded(size), **SHAPE)
    assert pickle.loads(pickle.dumps(raised.value)).details.limit == pb.LIMIT_MODULE_BYTES
    items = [{"module": module, **SHAPE} for module in (ptx(), padded(size), ptx())]
    with pytest.raises(launchgate.InvalidRequest, match="--max-module-bytes"):
        client.admit_batch(items)
    assert [*map(bool, client.admit_batch(items, report_item_errors=True))] == [True, False, True]


def test_an_overloaded_daemon_is_waited_for(connect, start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--workers", 1, "--max-queue-jobs", 1)
    hung = daemon.admit_later(compiler.module("hang"))
    compiler.wait_for("hang")
    client = connect(daemon.address, reconnect_for=0)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(client.admit, ptx(), **SHAPE)
        wait_until(lambda: daemon.metric("shed_requests_total") >= 3, "retries")
        compiler.cure()
        assert asked.result() and hung.result()


def test_a_restart_is_waited_out_and_a_missing_daemon_is_not(connect, start_daemon):
    daemon = start_daemon(*PROFILE)
    address = f"unix:{daemon.folder}/link"
    link = daemon.folder / "link"
    with pytest.raises(launchgate.Unavailable, match=f"cannot reach a daemon at {address}"):
        connect(address, reconnect_for=0.1).devices()
    # The daemon is already up, so that a slow start cannot use up the default reconnect_for.
    threading.Timer(0.3, link.symlink_to, [daemon.socket]).start()
    client = connect(address)
    assert client.admit(ptx(), **SHAPE)

    daemon.stop()
    link.unlink()
    threading.Timer(0.3, link.symlink_to, [start_daemon(*PROFILE).socket]).start()
    assert client.admit(ptx(), **SHAPE)


def test_deadlines(connect, start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    for options, call in [
        ({"timeout": 0.2}, {}),
        ({}, {"timeout": 0.2}),
        ({"deadline": time.monotonic()}, {"timeout": PATIENCE}),
    ]:
        with pytest.raises(launchgate.DeadlineExceeded, match="no answer by the deadline"):
            connect(daemon.address, **options).admit(compiler.module("hang"), **SHAPE, **call)
    compiler.cure()


def test_nothing_is_sent_past_the_deadline(connect, relay):
    with pytest.raises(launchgate.DeadlineExceeded):
        connect(relay.address, deadline=time.monotonic()).admit(ptx(), **SHAPE)
    assert relay.requests == []
    assert connect(relay.address, deadline=None).admit(ptx(), device=None, **SHAPE)


def test_a_waiting_task_holds_up_no_other_and_can_be_cancelled(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--workers", 2)

    async def ask():
        async with launchgate.AsyncClient(daemon.address) as client:
            hung = asyncio.create_task(client.admit(compiler.module("hang"), **SHAPE))
            await asyncio.to_thread(compiler.wait_for, "hang")
            assert await client.admit(ptx(), **SHAPE)
            hung.cancel()
            with pytest.raises(asyncio.CancelledError):
                await hung

    asyncio.run(ask())
    compiler.cure()


def test_a_pem_file_in_utf_16_is_refused_by_name(tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----", "utf-16")
    with pytest.raises(ValueError, match="ca.pem.*UTF-16"):
        launchgate.Client("127.0.0.1:0", tls_ca=tmp_path / "ca.pem")


def test_tls(connect, start_daemon, tmp_path):
    ours, theirs = Authority(tmp_path, "ours"), Authority(tmp_path, "theirs")
    daemon = start_daemon(
        *PROFILE, "--listen", "127.0.0.1:0", *ours.flags, "--tls-client-ca", ours.ca
    )
    mutual = {"tls_ca": ours.ca, "tls_cert": ours.cert, "tls_key": ours.key}
    assert connect(daemon.tcp_address, **mutual).admit(ptx(), **SHAPE)
    assert connect(daemon.address, **mutual).devices()
    for wrong in [
        {},
        {"tls": True},
        {"tls_ca": ours.ca},
        mutual | {"tls_ca": theirs.ca},
        mutual | {"tls_server_name": "another"},
    ]:
        with pytest.raises(launchgate.Unavailable):
            connect(daemon.tcp_address, reconnect_for=0, **wrong).devices()
    # Another try would not help, so the client does not wait.
    with pytest.raises(launchgate.Unavailable, match="^the daemon needs a client certificate"):
        connect(daemon.tcp_address, reconnect_for=1000, tls_ca=ours.ca).devices()


@pytest.mark.parametrize(
    "options, says",
    [
        ({"address": "/run/launchgate.sock"}, "neither unix:PATH nor HOST:PORT"),
        ({"tls_cert": "c.pem"}, "both tls_cert and tls_key"),
        ({"timeout": -1}, "timeout is -1"),
        ({"reconnect_for": float("inf")}, "reconnect_for is inf"),
        ({"deadline": float("nan")}, "deadline is nan"),
    ],
)
def test_bad_settings_are_named(options, says):
    with pytest.raises(ValueError, match=says):
        launchgate.Client(**options)
