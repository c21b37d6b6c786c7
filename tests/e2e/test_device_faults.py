"""GPUs that are lost or hang, draining, and the stream that tells of it."""

import os
import signal

import pytest

from fake_gpus import gpu, old_gpu
from harness import PATIENCE, alive, digest, pb, ptx, wait_until

QUICK = ("--poll-interval-ms", 50, "--device-timeout-seconds", 3)


def watch(daemon):
    return daemon.stub.WatchDevices(pb.WatchDevicesRequest(), timeout=PATIENCE)


def next_with(stream, ordinal, state):
    return next(m.devices[ordinal] for m in stream if m.devices[ordinal].state == state)


@pytest.mark.parametrize(
    ("fault", "contexts"), [("lost", "hold"), ("lost", "on-demand"), ("hang", "hold")]
)
def test_a_failing_gpu_is_unhealthy_until_it_returns(start_daemon, fake_gpus, fault, contexts):
    machine = fake_gpus(gpu(), gpu())
    bad, good = machine.uuids
    daemon = start_daemon(*QUICK, "--contexts", contexts, env=machine.env)
    stream = watch(daemon)
    before = next(stream).devices[0]
    assert daemon.admit(ptx(), bad).decision == pb.DECISION_ADMIT

    machine.change(0, fault=fault)
    during = next_with(stream, 0, pb.DEVICE_STATE_UNHEALTHY)
    assert during.state_reason and during.generation != before.generation
    assert daemon.devices()[0].state == pb.DEVICE_STATE_UNHEALTHY
    wait_until(lambda: not daemon.serving(bad), "health to show it")
    assert daemon.serving(good) and daemon.serving()
    assert daemon.metric("device_state", UUID=bad, state="unhealthy") == 1
    stale = daemon.admit(digest(ptx()), bad)
    assert stale.decision == pb.DECISION_UNKNOWN and stale.reason
    assert daemon.admit(ptx(tag="new"), good).decision == pb.DECISION_ADMIT

    machine.change(0, fault="", multiprocessor_count=130)
    after = next_with(stream, 0, pb.DEVICE_STATE_READY)
    assert after.caps.sm_count == 130
    assert after.generation not in (before.generation, during.generation)
    assert daemon.admit(ptx(), bad, block=[1024]).residency.resident_blocks == 260
    wait_until(lambda: daemon.serving(bad), "health to show its return")


def test_with_its_only_gpu_lost_the_daemon_is_alive_but_not_serving(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(*QUICK, env=machine.env)
    machine.change(0, fault="lost")
    wait_until(lambda: not daemon.serving(), "health to show it")
    assert daemon.serving("liveness")


def test_a_killed_device_worker_is_replaced(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(*QUICK, env=machine.env)
    (worker,) = daemon.workers("device")
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not alive(worker) and machine.contexts(daemon), "a new context")
    wait_until(lambda: daemon.admit(ptx(), confirm=True).occupancy.confirmed, "a confirmation")


def test_the_stream_follows_free_memory_under_one_generation(start_daemon, fake_gpus):
    machine = fake_gpus()
    stream = watch(start_daemon(*QUICK, env=machine.env))
    (first,) = next(stream).devices
    machine.change(0, free_memory=1 << 30)
    later = next(m.devices[0] for m in stream if m.devices[0].free_memory_bytes == 1 << 30)
    assert later.generation == first.generation
    assert later.free_memory_unix_ms > first.free_memory_unix_ms


def test_drain_closes_every_handle_and_resume_probes_afresh(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), old_gpu())
    daemon = start_daemon(*QUICK, env=machine.env)
    stream = watch(daemon)
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    assert daemon.workers("compiler") and machine.contexts(daemon)

    assert daemon.cli("drain").returncode == 0
    assert machine.handles(daemon) == []
    assert next_with(stream, 1, pb.DEVICE_STATE_DRAINED)
    assert not daemon.serving() and daemon.serving("liveness")
    assert daemon.metric("device_state", state="drained") == 2
    for module in (ptx(), ptx(tag="cold")):
        verdict = daemon.admit(module, confirm=True)
        assert verdict.decision == pb.DECISION_UNKNOWN and "drain" in verdict.reason
    assert daemon.cli("drain").returncode == 0
    assert machine.handles(daemon) == []

    machine.change(0, multiprocessor_count=16)
    machine.set(driver_version="590.1")
    assert daemon.cli("resume").returncode == 0
    assert daemon.serving() and machine.contexts(daemon) == set(machine.uuids)
    verdict = daemon.admit(ptx(), block=[1024])
    assert verdict.residency.resident_blocks == 32
    assert len(machine.events("library")) == 2, "the new driver has to compile it again"


def test_drain_ends_a_compile_in_flight(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(env=machine.env)
    machine.set(fault="jit_hang")
    pending = daemon.admit_later(ptx())
    wait_until(lambda: machine.events("library"), "the compile")
    daemon.admin.Drain(pb.DrainRequest(), timeout=PATIENCE / 2)
    assert machine.handles(daemon) == []
    assert pending.result().verdicts[0].decision == pb.DECISION_UNKNOWN
    machine.set(fault="")
    daemon.admin.Resume(pb.ResumeRequest(), timeout=PATIENCE)
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT


def test_a_failed_resume_says_why_and_can_be_repeated(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(env=machine.env)
    daemon.cli("drain")
    machine.set(fault="init_error")
    failed = daemon.cli("resume")
    assert failed.returncode != 0 and "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in failed.stderr
    assert daemon.admit(ptx()).decision == pb.DECISION_UNKNOWN
    machine.set(fault="")
    assert daemon.cli("resume").returncode == 0
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
