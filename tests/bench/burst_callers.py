"""What the callers of each burst send. Each retries as docs/integrating.md says."""

from __future__ import annotations

import functools
import hashlib
import random
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import grpc
from google.protobuf.message import Message

from bare_http2 import DEFAULT_WINDOW, LARGEST_WINDOW, Connection
from launchgate.v1 import check_pb2, kernel_pb2, requests_pb2, verdict_pb2, workload_pb2
from programs import MODULES

TIMEOUT_SECONDS = 500
SMALL_PTX = (MODULES / "edge_plain.ptx").read_bytes()
SMALL_DIGEST = hashlib.sha256(SMALL_PTX).hexdigest()
# What a caller reports in place of a decision where it wants none.
NO_ANSWER_WANTED = "no answer wanted"


@dataclass(frozen=True)
class Burst:
    address: str
    module: Path
    kernel: str
    # The callers give their requests' sizes, as the client libraries do.
    declare: bool
    cli: Path
    start: float
    # Callers that only get in the way stay until this file exists.
    done: Path

    def wait_for_start(self) -> None:
        time.sleep(max(self.start - time.monotonic(), 0))

    def wait_until_done(self) -> str:
        while not self.done.exists():
            time.sleep(0.5)
        return NO_ANSWER_WANTED

    def connect(self, window: int = LARGEST_WINDOW) -> Connection:
        return Connection(self.address.removeprefix("unix:"), window)


class Caller:
    """Has a connection of its own."""

    def __init__(self, burst: Burst) -> None:
        options = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_retries", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
        ]
        self.channel = grpc.insecure_channel(burst.address, options)
        self._burst = burst

    def send(self, method: str, request: bytes, gzip: bool = False) -> grpc.Future:
        """The last try, which has ended."""
        call = self.channel.unary_unary(f"/launchgate.v1.LaunchGateService/{method}")
        metadata = [("launchgate-request-bytes", str(len(request)))] if self._burst.declare else []
        compression = grpc.Compression.Gzip if gzip else None
        deadline, pause = time.monotonic() + TIMEOUT_SECONDS, 0.02
        while True:
            left = deadline - time.monotonic()
            answer = call.future(request, left, metadata, compression=compression)
            if answer.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                return answer
            time.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(2 * pause, 0.5)

    def decide(self, method: str, request: bytes, gzip: bool = False) -> str:
        """The decision, or the error's code."""
        self._burst.wait_for_start()
        answer = self.send(method, request, gzip)
        return (
            decision_in(method, answer.result()) if not answer.exception() else answer.code().name
        )


def decision_in(method: str, response: bytes) -> str:
    if method == "CheckWorkload":
        verdict = check_pb2.CheckWorkloadResponse.FromString(response).devices[0].verdict
    else:
        verdict = getattr(requests_pb2, f"{method}Response").FromString(response).verdicts[0]
    return f"{verdict_pb2.Decision.Name(verdict.decision)} {verdict.reason[:60]}".strip()


def encoded(request: Message) -> bytes:
    return request.SerializeToString()


def admit_request(module: Mapping[str, object], kernel: str = "") -> bytes:
    launch = {"kernel": kernel, "grid": [1], "block": [32]}
    return encoded(requests_pb2.AdmitRequest(module=module, launch=launch))


def made_once(make: Callable[..., bytes]) -> Callable[..., bytes]:
    """So that the callers of one process share a request."""
    cached, lock = functools.cache(make), threading.Lock()

    def shared(*arguments: object) -> bytes:
        with lock:
            return cached(*arguments)

    return shared


@made_once
def module_request(burst: Burst, by_digest: bool) -> bytes:
    data = burst.module.read_bytes()
    module = {"digest": hashlib.sha256(data).hexdigest()} if by_digest else {"data": data}
    return admit_request(module, burst.kernel)


@made_once
def batch_request(items: int) -> bytes:
    launches = [{"launch": {"grid": [1 + n], "block": [32]}} for n in range(items)]
    modules = [{"digest": SMALL_DIGEST}]
    return encoded(requests_pb2.AdmitBatchRequest(modules=modules, items=launches))


@made_once
def workload_request(size: int) -> bytes:
    """Libraries of 100 fatbins, each with a kernel for five architectures."""
    images = [
        {"format": kernel_pb2.MODULE_FORMAT_CUBIN, "target": f"sm_{sm}", "bytes": 20000}
        | {"module": {}, "kernel_names": [0], "kernel_figures": [0]}
        for sm in (75, 80, 90, 100, 120)
    ]
    part = workload_pb2.Part(kind="PART_KIND_BINARY", fatbins=[{"images": images}] * 100)
    figures = {"registers_per_thread": 32}
    workload = workload_pb2.Workload(kernel_names=["k"], kernel_figures=[figures])
    for number in range(size // part.ByteSize()):
        part.path = f"lib{number}.so"
        workload.parts.append(part)
    return encoded(check_pb2.CheckWorkloadRequest(workload=workload))


def by_digest(burst: Burst, _: int) -> str:
    caller, upload = Caller(burst), module_request(burst, False)
    decision = caller.decide("Admit", module_request(burst, True))
    return caller.decide("Admit", upload) if decision == "NOT_FOUND" else decision


def bytes_unasked(burst: Burst, _: int) -> str:
    return Caller(burst).decide("Admit", module_request(burst, False))


def different_modules(burst: Burst, number: int) -> str:
    # No loader reads past a module's end.
    request = admit_request({"data": burst.module.read_bytes() + b"\0%d" % number}, burst.kernel)
    return Caller(burst).decide("Admit", request)


@made_once
def blank_ptx_request() -> bytes:
    return admit_request({"data": SMALL_PTX.ljust(100 << 20, b"\n")})


def gzip_ptx(burst: Burst, _: int) -> str:
    return Caller(burst).decide("Admit", blank_ptx_request(), gzip=True)


def large_workloads(burst: Burst, _: int) -> str:
    return Caller(burst).decide("CheckWorkload", workload_request(21 << 20))


def small_workloads(burst: Burst, _: int) -> str:
    return Caller(burst).decide("CheckWorkload", workload_request(732 << 10))


def full_batches(burst: Burst, _: int) -> str:
    return Caller(burst).decide("AdmitBatch", batch_request(10000))


def unread_answers(burst: Burst, number: int) -> str:
    """One in 20 reads its answer, and asks after the rest."""
    if number % 20 == 0:
        burst.wait_for_start()
        time.sleep(1)
        return full_batches(burst, number)
    request = batch_request(10000)
    burst.wait_for_start()
    with burst.connect(DEFAULT_WINDOW) as connection:
        connection.call("AdmitBatch", request, burst.declare)
        return burst.wait_until_done()


def idle_clients(burst: Burst, _: int) -> str:
    """Each makes one warm call, and keeps its channel."""
    caller = Caller(burst)
    decision = caller.decide("Admit", admit_request({"digest": SMALL_DIGEST}))
    KEPT_CHANNELS.append(caller.channel)
    return decision


KEPT_CHANNELS: list[grpc.Channel] = []


def slow_upload(burst: Burst, _: int) -> str:
    """For 12 s one upload trickles, while the same connection carries warm calls."""
    request = admit_request({"data": SMALL_PTX.ljust(20 << 20, b"\0")})
    warm = admit_request({"digest": SMALL_DIGEST})
    burst.wait_for_start()
    with burst.connect() as proxy:
        upload = proxy.start("Admit", len(request), burst.declare)
        for at in range(120):
            upload.send(request[at * 1000 : (at + 1) * 1000])
            if proxy.call("Admit", warm).answer() is None:
                return "a warm call failed"
            time.sleep(0.1)
        upload.send(request[120 * 1000 :], last=True)
        while (response := upload.answer()) is None:
            time.sleep(0.5)
            upload = proxy.call("Admit", request, burst.declare)
    return decision_in("Admit", response)


def cli(burst: Burst, number: int) -> str:
    """A `launchgate admit`, of any release, about a module of its own."""
    path = burst.done.with_name(f"module-{number}")
    path.write_bytes(burst.module.read_bytes() + b"\0%d" % number)
    command = [
        str(burst.cli),
        "admit",
        str(path),
        "--server",
        burst.address,
        "--kernel",
        burst.kernel,
    ]
    burst.wait_for_start()
    done = subprocess.run([*command, "--grid", "1", "--block", "32"], capture_output=True)
    path.unlink()
    return {0: "DECISION_ADMIT", 1: "DECISION_REJECT"}.get(done.returncode, done.stderr.decode())


# What each caller does, and how many callers there are. None stands for --callers.
WAYS: dict[str, tuple[Callable[[Burst, int], str], int | None]] = {
    way.__name__: (way, callers)
    for way, callers in [
        (by_digest, None),
        (bytes_unasked, None),
        (different_modules, None),
        (cli, None),
        (gzip_ptx, 64),
        (large_workloads, 16),
        (unread_answers, 210),
        (small_workloads, 200),
        (full_batches, 128),
        (idle_clients, 1010),
        (slow_upload, 1),
    ]
}
