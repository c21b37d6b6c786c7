"""Idle clients, keepalives, and a daemon that is short of descriptors."""

import contextlib
import os
import resource
import socket
import time

from grpc import StatusCode

import launchgate
from bare_http2 import Connection
from harness import open_files, pb, ptx, wait_until
from large_calls import PROFILE, details_of


def test_the_limit_on_open_files_is_raised(start_daemon):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    daemon = start_daemon(*PROFILE, under=["prlimit", f"--nofile=256:{hard}"])
    assert resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE) == (hard, hard)


def test_idle_clients_cannot_take_every_descriptor(start_daemon):
    daemon = start_daemon(*PROFILE, "--workers", 2, under=["prlimit", "--nofile=200"])
    assert "--max-connections" in daemon.log
    with contextlib.ExitStack() as idle:
        # Some say nothing at all, and some nothing after HTTP/2's greeting.
        for _ in range(150):
            idle.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
            with contextlib.suppress(ConnectionError):
                idle.enter_context(Connection(daemon.socket))
        wait_until(lambda: len(open_files(daemon.pid)) < 100, "descriptors to spare")
        assert daemon.metric("devices") == 1
        assert daemon.admin.Ping(pb.PingRequest()) == pb.PingResponse()
        with launchgate.Client(daemon.address, reconnect_for=30) as client:
            assert client.admit(ptx(), grid=1, block=32)


def test_connections_are_bounded(start_daemon):
    daemon = start_daemon(*PROFILE, "--max-connections", 2)
    with Connection(daemon.socket) as first, Connection(daemon.socket) as second:
        assert first.ping() and second.ping()
        assert daemon.stub.Ping.future(pb.PingRequest()).code() == StatusCode.UNAVAILABLE
    wait_until(lambda: daemon.cli("health").returncode == 0, "a free place")


def test_a_lack_of_descriptors_is_overload_and_not_the_modules_fault(start_daemon):
    daemon = start_daemon(*PROFILE, "--backoff-seconds", 1000)
    daemon.devices()
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    used = set(map(int, os.listdir(f"/proc/{daemon.pid}/fd")))
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (min({*range(999)} - used), usual[1]))
    for _ in range(3):
        call = daemon.admit_later(ptx())
        assert call.code() == StatusCode.UNAVAILABLE
        assert details_of(call).remedy == pb.REMEDY_RETRY_LATER
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, usual)
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    assert daemon.metric("worker_failures_total") == 0


def test_an_idle_client_may_send_keepalives(daemon):
    with Connection(daemon.socket) as connection:
        for _ in range(10):
            assert connection.ping()
            time.sleep(0.02)
        assert connection.call("ListDevices", b"").answer()
