"""Workers that do not die, confirmations that take long, and what the node publishes meanwhile."""

import contextlib
import ctypes
import json
import os
import time

import pytest

from fake_gpus import gpu, old_gpu
from harness import MODULES, PATIENCE, ROOT, cli, digest, pb, ptx, wait_until

QUICK = ("--poll-interval-ms", 50)
ON_DEMAND = ("--contexts", "on-demand")
NEEDS_2_GIB = MODULES / "edge_global_2gib.ptx"
PTRACE_SEIZE = 0x4206


@contextlib.contextmanager
def never_ending(pid):
    """To its parent, a traced process has not ended until its tracer has waited for it."""
    if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, None, None) != 0:
        pytest.skip("processes cannot be traced here")
    try:
        yield
    finally:
        os.kill(pid, 9)
        os.waitpid(pid, 0)


def test_a_worker_that_does_not_die_is_reported_and_gets_no_company(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), gpu())
    bad, good = machine.uuids
    daemon = start_daemon(*QUICK, env=machine.env)
    (worker,) = (
        pid
        for pid in daemon.workers("device")
        if f"CUDA_VISIBLE_DEVICES={bad}\0" in open(f"/proc/{pid}/environ").read()
    )
    with never_ending(worker):
        machine.change(0, fault="lost")
        wait_until(lambda: daemon.metric("stuck_workers") == 1, "it to count as stuck")
        machine.change(0, fault="")
        wait_until(lambda: f"id {worker} " in daemon.devices()[0].state_reason, "the reason")
        time.sleep(0.5)
        assert machine.events("context").count(bad) == 1
        assert daemon.admit(ptx(), bad).decision == pb.DECISION_UNKNOWN
        assert daemon.admit(ptx(), good).decision == pb.DECISION_ADMIT

        drain = daemon.cli("drain")
        assert drain.returncode == 2 and f"id {worker} on {bad}" in drain.stderr
        assert daemon.metric("device_state", state="drained") == 2
    assert daemon.metric("stuck_workers") == 0
    assert daemon.cli("drain").returncode == daemon.cli("resume").returncode == 0
    assert daemon.admit(ptx(), bad).decision == pb.DECISION_ADMIT


def slow_confirmation(daemon, machine):
    loaded = len(machine.events("module"))
    machine.set(fault="slow_modules")
    call = daemon.admit_later(ptx(), confirm=True)
    wait_until(lambda: len(machine.events("module")) > loaded, "the confirmation")
    return call


def test_free_memory_is_read_while_confirmations_wait(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(*QUICK, env=machine.env)
    assert daemon.admit(NEEDS_2_GIB).decision == pb.DECISION_ADMIT
    calls = [slow_confirmation(daemon, machine)]
    calls += [daemon.admit_later(ptx(tag=n), confirm=True) for n in range(3)]
    machine.change(0, free_memory=1 << 30)
    wait_until(lambda: daemon.admit(NEEDS_2_GIB).decision == pb.DECISION_REJECT, "a new reading")
    assert not any(call.done() for call in calls)
    machine.set(fault="")
    assert all(call.result().verdicts[0].occupancy.confirmed for call in calls)
    wait_until(lambda: len(daemon.workers("device")) == 1, "the second worker to end")


def test_a_stale_reading_gives_unknown_where_memory_matters(start_daemon, fake_gpus, tmp_path):
    machine = fake_gpus()
    (tmp_path / "libnvidia-ml.so.1").touch()
    without_nvml = {"LD_LIBRARY_PATH": f"{tmp_path}:{machine.env['LD_LIBRARY_PATH']}"}
    daemon = start_daemon(*QUICK, env=machine.env | without_nvml)
    stream = daemon.stub.WatchDevices(pb.WatchDevicesRequest(), timeout=PATIENCE)
    assert daemon.admit(NEEDS_2_GIB).decision == pb.DECISION_ADMIT
    call = slow_confirmation(daemon, machine)
    assert any(not update.devices[0].HasField("free_memory_bytes") for update in stream)
    stale = daemon.admit(NEEDS_2_GIB)
    assert stale.decision == pb.DECISION_UNKNOWN and "free memory" in stale.reason
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    machine.set(fault="")
    assert call.result().verdicts[0].occupancy.confirmed
    wait_until(lambda: daemon.admit(NEEDS_2_GIB).decision == pb.DECISION_ADMIT, "a new reading")


def test_confirmed_modules_are_kept_and_need_no_bytes(start_daemon, fake_gpus):
    machine = fake_gpus(old_gpu())
    daemon = start_daemon("--cache-bytes", "1MiB", env=machine.env)
    module = ptx().ljust(1 << 20, b"\0")
    daemon.admit(module, confirm=True)
    for block in (64, 128):
        assert daemon.admit(digest(module), block=[block], confirm=True).occupancy.confirmed
    assert len(machine.events("module")) == 1
    for number in range(8):
        daemon.admit(ptx(tag=number), confirm=True)
    assert daemon.admit(module, confirm=True).occupancy.confirmed
    assert len(machine.events("module")) == 10


def test_a_kept_module_is_unloaded_once_it_is_idle(start_daemon, fake_gpus):
    machine = fake_gpus(old_gpu())
    daemon = start_daemon(*QUICK, "--worker-idle-seconds", 0.01, env=machine.env)

    def loaded_again():
        assert daemon.admit(ptx(), confirm=True).occupancy.confirmed
        return len(machine.events("module")) > 1

    wait_until(loaded_again, "the module to be unloaded")


def published(daemon, labels):
    """The fingerprint in the API, in the metrics and in the node's labels."""
    ((info, _),) = daemon.metrics().select("launchgate_node_info")
    lines = dict(line.split("=") for line in labels.read_text().splitlines())
    return {
        daemon.stub.ListDevices(pb.ListDevicesRequest()).fingerprint,
        info["fingerprint"],
        lines.get("launchgate.io/fingerprint", ""),
    }


# The test driver's H100 is the one of this profile.
RELEASED = ROOT / "tests/testdata/released/7baacc5/profile.json"
HEALTHY = json.loads(RELEASED.read_text())["fingerprint"]


@pytest.mark.parametrize(("of_gpu", "of_machine"), [("context_out_of_memory", ""), ("", "no_nvml")])
def test_a_fault_at_start_gives_no_fingerprint_until_it_passes(
    start_daemon, fake_gpus, tmp_path, of_gpu, of_machine
):
    machine = fake_gpus(gpu(fault=of_gpu), fault=of_machine)
    labels = tmp_path / "labels"
    daemon = start_daemon(*QUICK, *ON_DEMAND, "--nfd-file", labels, env=machine.env)
    assert published(daemon, labels) == {""}
    assert "no fingerprint" in daemon.cli("devices").stdout
    (tmp_path / "saved").write_text(daemon.cli("devices", "--json").stdout)
    assert "save it again" in cli("place", NEEDS_2_GIB, "--pool", tmp_path / "saved").stderr
    machine.change(0, fault="")
    machine.set(fault="")
    wait_until(lambda: published(daemon, labels) == {HEALTHY}, "the fingerprint")


def test_a_later_fault_leaves_the_fingerprint_as_it_was(start_daemon, fake_gpus, tmp_path):
    machine = fake_gpus()
    labels = tmp_path / "labels"
    daemon = start_daemon(*QUICK, "--nfd-file", labels, env=machine.env)
    for fault, state in [("lost", "unhealthy"), ("context_out_of_memory", "context_failed")]:
        machine.change(0, fault=fault)
        wait_until(lambda state=state: daemon.metric("device_state", state=state), state)
        assert published(daemon, labels) == {HEALTHY}
    assert daemon.cli("drain").returncode == daemon.cli("resume").returncode == 0
    assert published(daemon, labels) == {HEALTHY}
