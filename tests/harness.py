"""What the Python tests share: the programs, a running daemon, gRPC stubs, metrics and small PTX.

The fixtures in conftest.py are the usual way in:

    def test_it(start_daemon):
        daemon = start_daemon("--profile", "h100-sxm")
        assert daemon.admit(ptx(), block=[128]).decision == pb.DECISION_ADMIT
        assert daemon.cli("devices").returncode == 0
        assert daemon.metrics().value("launchgate_verdicts_total", decision="admit") == 1
"""

import functools
import hashlib
import importlib
import json
import os
import pkgutil
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import grpc

import launchgate.v1

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("LAUNCHGATE_BUILD", "build")).resolve()
BIN = BUILD / "bin"
PTXAS = BUILD / "libexec/launchgate/ptxas"
CONFORMANCE = ROOT / "tests/testdata/conformance"
MODULES = CONFORMANCE / "recorded/modules"
BUILT = ROOT / "tests/testdata/built"
# How long to wait for something that should come at once, on a slow and busy machine.
PATIENCE = 60
_CACHE_HOME = tempfile.TemporaryDirectory()


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return value


def environment(extra=None):
    """This process's environment less the user's own settings and layer cache, plus `extra`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("LAUNCHGATE_")}
    kept["XDG_CACHE_HOME"] = _CACHE_HOME.name
    return kept | {k: str(v) for k, v in (extra or {}).items()}


def cli(*args, env=None, timeout=300, **options):
    """Runs `launchgate ARGS` and returns the CompletedProcess, with text output."""
    return subprocess.run(
        [BIN / "launchgate", *map(str, args)],
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def check(*args, **options):
    """The exit status and the report of `launchgate check ARGS --json`."""
    done = cli("check", *args, "--json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def decisions(*args):
    """The decision of `launchgate check ARGS` on each GPU, such as "ADMIT"."""
    devices = check(*args)[1]["devices"]
    return [device["verdict"]["decision"].removeprefix("DECISION_") for device in devices]


def error_of(*args, **options):
    """What `launchgate ARGS` says when it has no answer."""
    done = cli(*args, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def digest(module):
    return hashlib.sha256(module).hexdigest()


def ptx(name="k", *, shared=0, directives="", target="sm_75", version="8.0", tag=""):
    """A module, as bytes, with one kernel that does next to nothing.

    `shared` is its static shared bytes, `directives` such as ".reqntid 64, 1, 1", and `tag` a
    comment that makes the module a new one.
    """
    body = ""
    if shared:
        body = (
            f"  .shared .align 4 .b8 tile[{shared}];\n  .reg .b32 %r;\n  mov.u32 %r, %tid.x;\n"
            "  st.volatile.shared.u32 [tile], %r;\n"
        )
    return (
        f"// {tag}\n.version {version}\n.target {target}\n.address_size 64\n"
        f".visible .entry {name}()\n{directives}\n{{\n{body}  ret;\n}}\n"
    ).encode()


@functools.cache
def _health_modules():
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    with tempfile.TemporaryDirectory() as out:
        protoc = ["protoc", plugin, f"--python_out={out}", f"--grpc_out={out}"]
        # From its own folder, or its Python package would hide the grpc library.
        subprocess.run([*protoc, f"-I{ROOT}/proto/grpc/health/v1", "health.proto"], check=True)
        sys.path.insert(0, out)
        try:
            return [importlib.import_module(name) for name in ("health_pb2", "health_pb2_grpc")]
        finally:
            sys.path.remove(out)


def _stub_modules():
    for module in pkgutil.iter_modules(launchgate.v1.__path__):
        yield importlib.import_module(f"launchgate.v1.{module.name}")
    yield from _health_modules()


class _Stubs:
    """Every message, enum value and stub of the API and of gRPC health."""

    def __getattr__(self, name):
        if not name.startswith("_"):
            for module in _stub_modules():
                if hasattr(module, name):
                    setattr(self, name, getattr(module, name))
                    return getattr(module, name)
        raise AttributeError(name)


pb = _Stubs()


def codes(verdict):
    """The names of a Verdict message's violations."""
    return [pb.Code.Name(violation.code) for violation in verdict.violations]


def module_message(module):
    """Bytes are the module itself, a Path its file and a str its digest."""
    if isinstance(module, str):
        return pb.Module(digest=module)
    return pb.Module(data=module.read_bytes() if isinstance(module, Path) else module)


def admit_request(module, device="", **launch):
    launch = {"grid": [1], "block": [32]} | launch
    return pb.AdmitRequest(module=module_message(module), device=device, launch=launch)


def refusal(method, request):
    """The gRPC status code and message of a call that has to fail."""
    try:
        response = method(request, timeout=PATIENCE)
    except grpc.RpcError as error:
        return error.code(), error.details()
    raise AssertionError(f"the request was answered: {response}")


class Metrics:
    """One scrape: `text`, and `samples` as (name, labels, value)."""

    def __init__(self, text):
        self.text = text
        self.samples = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.MULTILINE)
        ]

    def select(self, name, /, **labels):
        """The (labels, value) of each series of this name that has these labels."""
        return [
            (has, v) for n, has, v in self.samples if n == name and labels.items() <= has.items()
        ]

    def value(self, name, /, **labels):
        """The sum over the matching series, of which there must be one at least."""
        found = self.select(name, **labels)
        if not found:
            raise KeyError(f"no series {name} with {labels}")
        return sum(value for _, value in found)


def read_metrics(address):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics", timeout=PATIENCE) as response:
        return Metrics(response.read().decode())


def open_channel(address, credentials=None):
    """A channel with a connection of its own."""
    options = [
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_http_proxy", 0),
        ("grpc.max_receive_message_length", -1),
    ]
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


class Daemon:
    """A launchgated with these flags, on a Unix socket and a metrics port of its own.

    `address` is the socket's, `admin_address` its administrators', and `tcp_address` that of a
    further "--listen", "127.0.0.1:0". With `listen=False` neither flag is added. With `wait=False`
    the caller calls wait_ready() or wait_exit(). `under` is a command that runs it, and
    `options` go to subprocess.Popen.
    """

    def __init__(self, *flags, env=None, socket=None, listen=True, wait=True, under=(), **options):
        # Not pytest's tmp_path: a socket's path has to fit in 108 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="lg-", dir="/tmp"))
        self.socket = Path(socket or self.folder / "s")
        self.address = f"unix:{self.socket}"
        self.admin_address = f"{self.address}.admin"
        self._channels = []
        command = [*under, BIN / "launchgated", *map(str, flags)]
        if listen:
            command += ["--listen", self.address]
            if "--metrics-listen" not in flags:
                command += ["--metrics-listen", "127.0.0.1:0"]
        self._decision_log = self.folder / "decisions"
        with open(self.folder / "log", "wb") as log, open(self._decision_log, "wb") as decisions:
            self.process = subprocess.Popen(
                command,
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stderr=log,
                **{"stdout": decisions} | options,
            )
        self.pid = self.process.pid
        if wait:
            try:
                self.wait_ready()
            except BaseException:
                self.close()
                raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def decisions(self, count=0):
        """The lines of its decision log, once there are `count` at least."""

        def read():
            lines = json_lines(self._decision_log.read_text().rpartition("\n")[0])
            return len(lines) >= count and [lines]

        return wait_until(read, f"{count} lines in the decision log")[0]

    def wait_ready(self):
        def ready():
            ended = self.process.poll() is not None
            if re.search(r"(^|\] )ready$", self.log, re.MULTILINE):
                return True
            assert not ended, f"launchgated ended with {self.process.returncode}:\n{self.log}"

        wait_until(ready, "launchgated to be ready")
        return self

    def wait_exit(self):
        return self.process.wait(PATIENCE)

    @property
    def addresses(self):
        return re.findall(r"listening on (\S+)", self.log)

    @property
    def tcp_address(self):
        return next(address for address in self.addresses if not address.startswith("unix:"))

    @property
    def metrics_address(self):
        return re.search(r"metrics on (\S+)", self.log)[1]

    def metrics(self):
        return read_metrics(self.metrics_address)

    def cli(self, *args, **options):
        return cli(*args, "--server", self.address, **options)

    def channel(self, address=None, credentials=None):
        """A new connection, closed with the daemon."""
        self._channels.append(open_channel(address or self.address, credentials))
        return self._channels[-1]

    def connect(self, address=None, credentials=None):
        """A stub on a new connection, which the daemon counts as another client."""
        return pb.LaunchGateServiceStub(self.channel(address, credentials))

    @functools.cached_property
    def stub(self):
        return self.connect()

    @functools.cached_property
    def admin(self):
        return self.connect(self.admin_address)

    def admit(self, module, device="", **launch):
        """The one Verdict on a launch, by default of one block of 32 threads."""
        request = admit_request(module, device, **launch)
        (verdict,) = self.stub.Admit(request, timeout=PATIENCE).verdicts
        return verdict

    def admit_later(self, module, stub=None, **launch):
        """A future of the AdmitResponse."""
        request = admit_request(module, **launch)
        return (stub or self.stub).Admit.future(request, timeout=PATIENCE)

    def metric(self, name, /, **labels):
        return self.metrics().value(f"launchgate_{name}", **labels)

    def devices(self):
        return list(self.stub.ListDevices(pb.ListDevicesRequest(), timeout=PATIENCE).devices)

    def serving(self, service=""):
        with open_channel(self.address) as channel:
            request = pb.HealthCheckRequest(service=service)
            response = pb.HealthStub(channel).Check(request, timeout=PATIENCE)
        return response.status == response.SERVING

    def workers(self, role=""):
        """The process ids of its "compiler" workers, its "device" workers, or all."""
        return [pid for pid in children(self.pid) if not role or role in arguments(pid)[1:2]]

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.wait_exit()

    def close(self):
        """Ends the daemon, removes its folder, and fails if a sanitizer spoke or it hung."""
        if not self.folder.exists():
            return
        for channel in self._channels:
            channel.close()
        try:
            self.stop()
        finally:
            self.process.kill()
            self.process.wait()
            log = self.log
            shutil.rmtree(self.folder)
            print(f"launchgated {self.pid} logged:\n{log[-4000:]}", file=sys.stderr)
        assert not re.search(r"Sanitizer:|runtime error:", log), log


def _read_proc(path):
    try:
        return Path("/proc", path).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def process_status(pid):
    """The fields of /proc/PID/status; none once the process is gone."""
    return dict(re.findall(r"^(\w+):\s*(.*)$", _read_proc(f"{pid}/status"), re.MULTILINE))


def alive(pid):
    return process_status(pid).get("State", "Z")[0] not in "ZX"


def arguments(pid):
    return _read_proc(f"{pid}/cmdline").split("\0")


def children(pid):
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        fields = _read_proc(f"{entry}/stat").rpartition(")")[2].split()
        if fields and fields[0] not in "ZX" and int(fields[1]) == pid:
            found.append(int(entry))
    return found


def open_files(pid):
    """Where each of a process's descriptors points."""
    folder = f"/proc/{pid}/fd"
    try:
        return [os.path.realpath(f"{folder}/{fd}") for fd in os.listdir(folder)]
    except (FileNotFoundError, ProcessLookupError):
        return []
