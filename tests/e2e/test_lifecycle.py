"""Starting and stopping: flags, sockets, signals and the label file."""

import datetime
import re
import signal
import subprocess

import pytest
from grpc import RpcError, StatusCode

from bare_http2 import Connection
from fake_gpus import gpu, mig_instance, old_gpu
from harness import BIN, PATIENCE, admit_request, alive, cli, pb, ptx, refusal, wait_until
from large_calls import ONE_AT_A_TIME, PROFILE, admit_declared, details_of, large


@pytest.mark.parametrize("verbosity", ["", "ERROR", "NONE"])
def test_a_healthy_start_logs_only_its_addresses_and_that_it_is_ready(start_daemon, verbosity):
    # Few enough connections for any machine's limit on open files.
    daemon = start_daemon(*PROFILE, "--max-connections", 100, env={"GRPC_VERBOSITY": verbosity})
    wait_until(lambda: "] ready" in daemon.log, "the daemon to log that it is ready")
    messages = [line.partition("] ")[2] for line in daemon.log.splitlines()]
    assert messages[0].startswith("metrics on ")
    assert messages[1:] == [f"listening on unix:{daemon.socket}", "ready"]


def test_sigterm_finishes_the_requests_in_flight(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--shutdown-seconds", 60)
    pending = daemon.admit_later(compiler.module("hang"))
    compiler.wait_for("hang")
    workers = daemon.workers()
    daemon.process.send_signal(signal.SIGTERM)

    def turns_callers_away():
        try:
            return not daemon.serving()
        except RpcError:
            return True

    wait_until(turns_callers_away, "the daemon to start stopping")
    compiler.cure()
    assert pending.result().verdicts[0].decision == pb.DECISION_ADMIT
    assert daemon.wait_exit() == 0
    assert not any(map(alive, workers)) and not daemon.socket.exists()


def test_sigterm_lets_an_upload_finish(start_daemon):
    daemon = start_daemon(*PROFILE, "--shutdown-seconds", 60)
    request = admit_request(large(ptx())).SerializeToString()
    with Connection(daemon.socket) as connection:
        upload = connection.start("Admit", len(request)).send(request[: 1 << 20])
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in daemon.log, "the daemon to start stopping")
        assert upload.send(request[1 << 20 :], last=True).answer()
    assert daemon.wait_exit() == 0


def test_after_their_time_calls_are_told_that_the_daemon_is_stopping(start_daemon, compiler):
    flags = ("--shutdown-seconds", 0.3, "--compile-timeout-seconds", 1000, *ONE_AT_A_TIME)
    daemon = start_daemon(*compiler.flags, *flags)
    compiling = admit_declared(daemon.admin, large(compiler.module("hang")))
    (ptxas,) = compiler.wait_for("hang")
    unread = admit_declared(daemon.stub, large(ptx()))
    wait_until(lambda: daemon.metric("uploads_waiting") == 1, "one to wait")
    assert daemon.stop() == 0
    for call in (compiling, unread):
        assert call.code() == StatusCode.UNAVAILABLE and "stopping" in call.details()
        assert details_of(call).remedy == pb.REMEDY_RETRY_LATER
    wait_until(lambda: not alive(ptxas), "ptxas to end")


def test_a_watcher_does_not_hold_up_sigterm(start_daemon):
    daemon = start_daemon(*PROFILE, "--shutdown-seconds", 1000)
    stream = daemon.stub.WatchDevices(pb.WatchDevicesRequest())
    next(stream)
    health = pb.HealthStub(daemon.channel()).Watch(pb.HealthCheckRequest(service="liveness"))
    assert next(health).status == pb.HealthCheckResponse.SERVING
    assert daemon.stop() == 0
    assert next(health).status == pb.HealthCheckResponse.NOT_SERVING


def test_a_health_watch_follows_a_drain(start_daemon):
    daemon = start_daemon(*PROFILE)
    health, response = pb.HealthStub(daemon.channel()), pb.HealthCheckResponse
    watch = health.Watch(pb.HealthCheckRequest(), timeout=PATIENCE)
    assert next(watch).status == response.SERVING
    daemon.admin.Drain(pb.DrainRequest())
    assert next(watch).status == response.NOT_SERVING
    daemon.admin.Resume(pb.ResumeRequest())
    assert next(watch).status == response.SERVING
    unknown = health.Watch(pb.HealthCheckRequest(service="none"), timeout=PATIENCE)
    assert next(unknown).status == response.SERVICE_UNKNOWN
    assert refusal(health.Check, pb.HealthCheckRequest(service="none"))[0] == StatusCode.NOT_FOUND


def test_a_health_watch_learns_of_a_gpu_that_a_resume_finds(start_daemon, fake_gpus):
    machine, response = fake_gpus(gpu(), gpu(fault="lost")), pb.HealthCheckResponse
    daemon = start_daemon(env=machine.env)
    request = pb.HealthCheckRequest(service=machine.uuids[1])
    watch = pb.HealthStub(daemon.channel()).Watch(request, timeout=PATIENCE)
    assert next(watch).status == response.SERVICE_UNKNOWN
    daemon.admin.Drain(pb.DrainRequest())
    machine.change(1, fault="")
    daemon.admin.Resume(pb.ResumeRequest())
    assert next(watch).status == response.SERVING


def test_a_stale_socket_does_not_stop_a_restart(start_daemon):
    old = start_daemon(*PROFILE)
    generation = old.devices()[0].generation
    old.process.kill()
    old.wait_exit()
    assert old.socket.is_socket()
    assert start_daemon(*PROFILE, socket=old.socket).devices()[0].generation != generation


def test_a_second_daemon_does_not_steal_a_live_socket(start_daemon):
    first = start_daemon(*PROFILE)
    second = start_daemon("--profile", "t4", socket=first.socket, wait=False)
    assert second.wait_exit() == 1 and str(first.socket) in second.log
    assert first.devices()[0].profile == "h100-sxm"
    assert first.admin.Ping(pb.PingRequest()) == pb.PingResponse()


@pytest.mark.parametrize("flag", ["--listen", "--metrics-listen"])
def test_a_second_daemon_does_not_share_a_port(start_daemon, daemon, flag):
    address = daemon.tcp_address if flag == "--listen" else daemon.metrics_address
    second = start_daemon(*PROFILE, flag, address, wait=False)
    assert second.wait_exit() == 1 and address in second.log


def test_a_file_in_the_sockets_place_is_left_alone(start_daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("f") / "s"
    path.write_text("precious")
    assert start_daemon(*PROFILE, socket=path, wait=False).wait_exit() == 1
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    "flags",
    [
        ("--contexts", "never"),
        ("--workers", "-1"),
        ("--cache-bytes", "plenty"),
        ("--socket-mode", "0999"),
        ("--max-batch", "0"),
        ("--no-such-flag",),
    ],
    ids=lambda flags: flags[0],
)
def test_bad_usage_names_the_flag(start_daemon, flags):
    daemon = start_daemon(*PROFILE, *flags, wait=False)
    assert daemon.wait_exit() == 2 and flags[0] in daemon.log


def test_an_unknown_profile_lists_the_known(start_daemon):
    daemon = start_daemon("--profile", "h1000", wait=False)
    assert daemon.wait_exit() != 0 and "h1000" in daemon.log and "h100-sxm" in daemon.log


def test_each_flag_has_a_variable(start_daemon):
    text = subprocess.run([BIN / "launchgated", "--help"], capture_output=True, text=True).stdout
    numeric = re.findall(r"^\s+--([a-z-]+) (?:U?INT|FLOAT|BYTES)", text, re.MULTILINE)
    assert len(numeric) > 15
    for flag in [*numeric, "contexts", "socket-mode", "insecure"]:
        env = {f"LAUNCHGATE_{flag.upper().replace('-', '_')}": "nonsense"}
        daemon = start_daemon(*PROFILE, env=env, wait=False)
        assert daemon.wait_exit() == 2 and f"--{flag}" in daemon.log


def test_variables_set_flags_and_flags_win(start_daemon):
    env = {
        "LAUNCHGATE_PROFILE": "t4,l4",
        "LAUNCHGATE_CACHE_BYTES": "3MiB",
        "LAUNCHGATE_NODE_NAME": "from-variable",
    }
    daemon = start_daemon("--node-name", "from-flag", env=env)
    listed = daemon.stub.ListDevices(pb.ListDevicesRequest())
    assert [device.profile for device in listed.devices] == ["t4", "l4"]
    assert listed.node_name == "from-flag"
    assert daemon.metric("cache_limit_bytes") == 3 << 20


def labels(path):
    text = wait_until(lambda: path.exists() and path.read_text(), "the label file")
    pairs = [line.split("=") for line in text.splitlines() if not line.startswith("#")]
    for key, value in pairs:
        assert key.startswith("launchgate.io/")
        assert re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", value)
    return {key.removeprefix("launchgate.io/"): value for key, value in pairs}


def test_labels_of_a_node_with_one_kind_of_gpu(start_daemon, fake_gpus, tmp_path):
    name = "Odd/GPU (rev. 2) " + "x" * 70
    path = tmp_path / "launchgate"
    daemon = start_daemon("--nfd-file", path, env=fake_gpus(gpu(name=name), gpu(name=name)).env)
    found = labels(path)
    assert found["fingerprint"] == daemon.stub.ListDevices(pb.ListDevicesRequest()).fingerprint
    assert found["product"].startswith("Odd")
    expected = {"gpu-count": "2", "mixed": "false", "ready": "true", "cluster-launch": "true"}
    assert expected.items() <= found.items()
    expiry = re.search(r"^# \+expiry-time=(\S+)$", path.read_text(), re.MULTILINE)[1]
    assert datetime.datetime.fromisoformat(expiry) > datetime.datetime.now(datetime.UTC)


def test_labels_of_a_mixed_node_hold_for_every_gpu(start_daemon, fake_gpus, tmp_path):
    machine, path = fake_gpus(gpu(), old_gpu()), tmp_path / "launchgate"
    start_daemon("--nfd-file", path, "--poll-interval-ms", 50, env=machine.env)
    expected = {
        "mixed": "true",
        "min-compute-capability": "75",
        "max-compute-capability": "90",
        "min-shared-opt-in-bytes": "65536",
        "min-memory-mib": "16384",
        "min-sm-count": "40",
        "cluster-launch": "false",
        "cooperative-launch": "false",
        "tensor-cores": "true",
        "bf16": "false",
        "driver-cuda-version": "13.0",
    }
    assert expected.items() <= labels(path).items() and "product" not in labels(path)
    machine.change(1, fault="lost")
    wait_until(lambda: labels(path)["ready"] == "false", "the label to follow")


def mig_node(start_daemon, machine, path, driver_api_version):
    machine.set(driver_api_version=driver_api_version)
    daemon = start_daemon("--nfd-file", path, env=machine.env)
    return daemon, labels(path)


def test_mig_instances_that_an_older_driver_hides_are_counted(start_daemon, fake_gpus, tmp_path):
    daemon, found = mig_node(start_daemon, fake_gpus(*[mig_instance()] * 3), tmp_path / "l", 12040)
    assert len(daemon.devices()) == 1 and daemon.metric("unseen_devices") == 2
    assert {"gpu-count": "3", "mixed": "false", "min-sm-count": "16"}.items() <= found.items()
    assert found["fingerprint"] and "1 of the node's 3" in daemon.log


def test_no_label_is_taken_from_one_kind_of_mig_instance_for_all(start_daemon, fake_gpus, tmp_path):
    devices = (mig_instance("3g.40gb", 60), mig_instance(), old_gpu())
    daemon, found = mig_node(start_daemon, fake_gpus(*devices), tmp_path / "old", 12040)
    assert found == {
        "ready": "true",
        "gpu-count": "3",
        "mixed": "true",
        "min-compute-capability": "75",
        "max-compute-capability": "90",
        "driver-cuda-version": "12.4",
    }
    assert not daemon.stub.ListDevices(pb.ListDevicesRequest()).fingerprint
    (tmp_path / "k.ptx").write_bytes(ptx())
    placed = cli("place", tmp_path / "k.ptx", "--grid", 1, "--block", 32, "--node", daemon.address)
    assert placed.returncode == 3 and "other kinds of MIG instance" in placed.stdout
    daemon, found = mig_node(start_daemon, fake_gpus(*devices), tmp_path / "new", 12080)
    assert {"gpu-count": "3", "min-sm-count": "16"}.items() <= found.items()
    assert found["fingerprint"] and daemon.metric("unseen_devices") == 0


def test_the_fingerprint_follows_the_kinds_of_gpu_and_the_driver(start_daemon, fake_gpus):
    def fingerprint(*gpus, **driver):
        machine = fake_gpus(*gpus)
        machine.set(**driver)
        return start_daemon(env=machine.env).stub.ListDevices(pb.ListDevicesRequest()).fingerprint

    mixed = fingerprint(gpu(), old_gpu())
    assert mixed == fingerprint(old_gpu(), gpu(free_memory=1 << 30))
    assert mixed != fingerprint(gpu(), old_gpu(multiprocessor_count=20))
    assert mixed != fingerprint(gpu(), old_gpu(), driver_api_version=12080, driver_version="570.1")
