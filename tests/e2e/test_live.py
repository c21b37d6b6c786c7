"""The live path, on the test driver: probing, start-up faults, contexts and confirmation."""

import json
import re
from pathlib import Path

import pytest

from fake_gpus import future_gpu, gpu, old_gpu
from harness import MODULES, admit_request, cli, codes, pb, ptx, wait_until

EXCLUSIVE_PROCESS, PROHIBITED = 3, 2
ON_DEMAND = ("--contexts", "on-demand")


def hazards(verdict):
    return [pb.Hazard.Name(warning.code) for warning in verdict.warnings]


@pytest.mark.parametrize("model", ["h100-sxm", "h200"])
def test_a_probe_gives_the_recorded_profile(start_daemon, fake_gpus, model):
    machine = fake_gpus(gpu(model))
    (live,) = start_daemon(env=machine.env).devices()
    (recorded,) = start_daemon("--profile", model).devices()
    assert (live.source, live.caps.uuid) == (pb.SOURCE_LIVE, machine.uuids[0])
    assert live.caps.pci_address == "0000:01:00.0"
    for caps in (live.caps, recorded.caps):
        caps.uuid = caps.pci_address = ""
    assert live.caps == recorded.caps


def test_unlike_gpus_each_get_their_own_verdict(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), old_gpu(), gpu("h200", multiprocessor_count=100))
    daemon = start_daemon(env=machine.env)
    assert [(d.caps.ordinal, d.caps.uuid) for d in daemon.devices()] == [*enumerate(machine.uuids)]

    def on_all(**launch):
        verdicts = daemon.stub.Admit(admit_request(ptx(), "all", **launch)).verdicts
        assert [verdict.basis.device_uuid for verdict in verdicts] == machine.uuids
        return [codes(verdict) for verdict in verdicts]

    assert on_all(grid=[264], block=[1024], cooperative=True) == [
        [],
        ["CODE_COOPERATIVE_UNSUPPORTED"],
        ["CODE_COOPERATIVE_RESIDENCY"],
    ]
    assert on_all(grid=[2], cluster=[2]) == [[], ["CODE_CLUSTER_UNSUPPORTED"], []]
    assert on_all(min_compute_capability="8.0") == [[], ["CODE_COMPUTE_CAPABILITY"], []]
    assert daemon.admit(ptx(), "1").basis.compiler == "driver-jit"


def test_only_visible_gpus_are_touched(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), old_gpu())
    daemon = start_daemon(env=machine.env | {"CUDA_VISIBLE_DEVICES": machine.uuids[1]})
    assert [device.caps.name for device in daemon.devices()] == ["Test Turing"]
    assert set(machine.events("context")) == {machine.uuids[1]}


def test_gpus_are_probed_in_parallel(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), gpu(), gpu(), fault="slow_contexts")
    daemon = start_daemon(env=machine.env, wait=False)
    wait_until(lambda: len(machine.events("context")) == 3, "all three to be in the driver at once")
    machine.set(fault="")
    assert len(daemon.wait_ready().devices()) == 3


def test_the_serving_process_never_loads_the_driver(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus().env)
    assert daemon.admit(ptx(), confirm=True).occupancy.confirmed
    assert not re.search("libcuda|libnvidia", Path(f"/proc/{daemon.pid}/maps").read_text())
    assert "libcuda" in Path(f"/proc/{daemon.workers('device')[0]}/maps").read_text()


def failed_start(start_daemon, env, *flags):
    daemon = start_daemon(*flags, env=env, wait=False)
    assert daemon.wait_exit() == 1
    assert not daemon.socket.exists()
    return daemon.log


def test_no_driver_ends_the_daemon(start_daemon, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    log = failed_start(start_daemon, {"LD_LIBRARY_PATH": tmp_path})
    assert "libcuda.so.1" in log and "--profile" in log


def test_no_devices_end_the_daemon(start_daemon, fake_gpus):
    log = failed_start(start_daemon, fake_gpus().env | {"CUDA_VISIBLE_DEVICES": ""})
    assert "CUDA_ERROR_NO_DEVICE" in log and "CUDA_VISIBLE_DEVICES" in log


def test_a_driver_that_does_not_start_ends_the_daemon(start_daemon, fake_gpus):
    log = failed_start(start_daemon, fake_gpus(fault="init_error").env)
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in log


def test_no_memory_for_a_context_ends_the_daemon(start_daemon, fake_gpus):
    log = failed_start(start_daemon, fake_gpus(gpu(), gpu(fault="context_out_of_memory")).env)
    assert re.search(r"(GPU|ordinal) 1\b.*CUDA_ERROR_OUT_OF_MEMORY.*nvidia-smi", log, re.DOTALL)


def test_a_gpu_that_hangs_in_the_probe_ends_the_daemon(start_daemon, fake_gpus):
    env = fake_gpus(fault="slow_contexts").env
    assert re.search(
        r"(GPU|ordinal) 0", failed_start(start_daemon, env, "--device-timeout-seconds", 2)
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"name": ""}, "name"),
        ({"multiprocessor_count": 0}, "sm_count"),
        ({"max_grid_dim_y": -1}, "max_grid"),
        ({"warp_size": 0}, "warp_size"),
    ],
)
def test_a_figure_that_makes_no_sense_is_never_replaced(start_daemon, fake_gpus, change, named):
    assert named in failed_start(start_daemon, fake_gpus(old_gpu(**change)).env)


def test_no_copy_engines_and_no_reserved_memory_are_fine(start_daemon, fake_gpus):
    (device,) = start_daemon(env=fake_gpus(old_gpu(async_engine_count=0)).env).devices()
    assert (device.state, device.caps.copy_engines) == (pb.DEVICE_STATE_READY, 0)


def test_a_context_without_a_stack_is_held_on_each_gpu(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), old_gpu())
    daemon = start_daemon(env=machine.env)
    assert machine.contexts(daemon) == set(machine.events("no_stack")) == set(machine.uuids)
    assert all(device.context_held for device in daemon.devices())
    assert daemon.metric("device_context_held") == 2


def test_on_demand_only_a_confirmation_takes_a_context(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(*ON_DEMAND, "--poll-interval-ms", 20, env=machine.env)
    made = len(machine.events("context"))
    assert (
        daemon.admit(
            ptx(), grid=[16], cluster=[16], non_portable_cluster=True
        ).residency.active_clusters
        == 58
    )
    machine.change(0, free_memory=12345 << 20)
    wait_until(lambda: daemon.metric("device_free_memory_bytes") == 12345 << 20, "NVML's figure")
    assert len(machine.events("context")) == made
    assert daemon.admit(ptx(), confirm=True).occupancy.confirmed
    assert len(machine.events("context")) == made + 1
    assert not machine.contexts(daemon) and not daemon.devices()[0].context_held


def test_on_demand_a_failed_context_is_shown_and_the_rest_served(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(fault="context_out_of_memory"))
    daemon = start_daemon(*ON_DEMAND, env=machine.env)
    (device,) = daemon.devices()
    assert device.state == pb.DEVICE_STATE_CONTEXT_FAILED
    assert "CUDA_ERROR_OUT_OF_MEMORY" in device.state_reason
    assert re.search(r"^E.*CUDA_ERROR_OUT_OF_MEMORY", daemon.log, re.MULTILINE)
    assert daemon.metric("device_state", state="context_failed") == 1
    assert daemon.serving()
    verdict = daemon.admit(ptx(), confirm=True)
    assert (verdict.decision, hazards(verdict)) == (pb.DECISION_ADMIT, ["HAZARD_NOT_CONFIRMED"])
    needs_table = daemon.admit(ptx(), grid=[4], cluster=[2], cooperative=True)
    assert needs_table.decision == pb.DECISION_UNKNOWN


def test_no_context_is_held_in_exclusive_process_mode(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(compute_mode=EXCLUSIVE_PROCESS), gpu())
    daemon = start_daemon(env=machine.env)
    assert daemon.admit(ptx(), confirm=True).decision == pb.DECISION_ADMIT
    assert daemon.devices()[0].caps.compute_mode == pb.COMPUTE_MODE_EXCLUSIVE_PROCESS
    assert machine.contexts(daemon) == {machine.uuids[1]}


def test_a_tenant_on_an_exclusive_gpu_does_not_stop_the_daemon(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(compute_mode=EXCLUSIVE_PROCESS, fault="context_taken"))
    assert start_daemon(env=machine.env).admit(ptx()).decision == pb.DECISION_ADMIT


def test_a_context_is_let_go_when_the_gpu_turns_exclusive(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon("--poll-interval-ms", 50, env=machine.env)
    machine.change(0, compute_mode=EXCLUSIVE_PROCESS)

    def noticed():
        (device,) = daemon.devices()
        exclusive = device.caps.compute_mode == pb.COMPUTE_MODE_EXCLUSIVE_PROCESS
        return exclusive and device.state == pb.DEVICE_STATE_READY

    wait_until(noticed, "the new mode")
    assert not machine.contexts(daemon)


def test_a_prohibited_gpu_rejects(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(compute_mode=PROHIBITED, fault="context_taken"))
    assert codes(start_daemon(env=machine.env).admit(ptx())) == ["CODE_COMPUTE_PROHIBITED"]


def test_free_memory_decides_and_says_that_it_is_only_now(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(free_memory=1 << 30))
    daemon = start_daemon("--poll-interval-ms", 20, env=machine.env)
    module = MODULES / "edge_global_2gib.ptx"
    (violation,) = daemon.admit(module).violations
    assert (violation.code, violation.scope) == (pb.CODE_GLOBAL_MEMORY, pb.SCOPE_NOW)
    machine.change(0, free_memory=10 << 30)
    wait_until(lambda: daemon.admit(module).decision == pb.DECISION_ADMIT, "memory to be free")


def test_without_nvml_or_a_context_large_globals_are_unknown(start_daemon, fake_gpus):
    daemon = start_daemon(*ON_DEMAND, env=fake_gpus(fault="no_nvml").env)
    assert not daemon.devices()[0].HasField("free_memory_bytes")
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    assert daemon.admit(MODULES / "edge_global_2gib.ptx").decision == pb.DECISION_UNKNOWN


def test_huge_modules_are_judged_without_being_loaded(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(env=machine.env)
    loaded = machine.events("module")
    globals_ = daemon.admit(MODULES / "edge_global_200gib.ptx", confirm=True)
    stack = daemon.admit(MODULES / "edge_local_400000.ptx")
    fits = daemon.admit(MODULES / "edge_global_2gib.ptx", confirm=True)
    assert codes(globals_) == ["CODE_GLOBAL_MEMORY"]
    assert codes(stack) == ["CODE_LOCAL_MEMORY_RESERVATION"]
    assert (fits.decision, hazards(fits)) == (pb.DECISION_ADMIT, ["HAZARD_NOT_CONFIRMED"])
    assert machine.events("module") == loaded


def test_a_confirmation_leaves_nothing_for_the_next(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus().env)
    plain = {"block": [128], "dynamic_shared_bytes": 20000, "confirm": True}
    first = daemon.admit(ptx(), **plain)
    assert (first.occupancy.confirmed, first.occupancy.blocks_per_sm) == (True, 11)
    sticky = {"shared_opt_in": True, "shared_carveout_percent": 0, "dynamic_shared_bytes": 8}
    assert daemon.admit(ptx(), **plain | sticky).occupancy.blocks_per_sm < 11
    assert daemon.admit(ptx(), **plain) == first
    assert not daemon.admit(ptx()).occupancy.confirmed
    assert daemon.metric("driver_confirmations_total") == 3
    assert daemon.metric("driver_disagreements_total") == 0


def test_where_the_driver_disagrees_it_wins_and_is_counted(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon(env=machine.env)
    machine.change(0, fault="half_occupancy")
    launch = {"grid": [264], "block": [1024], "cooperative": True}
    confirmed = daemon.admit(ptx(), **launch, confirm=True)
    assert codes(confirmed) == ["CODE_COOPERATIVE_RESIDENCY"]
    assert hazards(confirmed) == ["HAZARD_DRIVER_DISAGREES"]
    assert daemon.metric("driver_disagreements_total") == 1


def test_an_unknown_architecture_is_confirmed_unasked(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus(future_gpu()).env)
    verdict = daemon.admit(ptx(), block=[256])
    assert verdict.decision == pb.DECISION_ADMIT
    assert (verdict.occupancy.confirmed, verdict.occupancy.blocks_per_sm) == (True, 8)
    assert daemon.admit(MODULES / "edge_global_2gib.ptx").decision == pb.DECISION_UNKNOWN
    assert daemon.admit(ptx(), block=[64, 32]).decision == pb.DECISION_REJECT


def test_the_cli_reaches_an_unknown_architecture_by_digest_too(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus(future_gpu()).env)
    for _ in range(2):
        done = daemon.cli("admit", MODULES / "edge_plain.ptx", "--grid", 1, "--block", 32)
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_saved_profile_gives_the_live_verdicts(start_daemon, fake_gpus, tmp_path):
    daemon = start_daemon(env=fake_gpus(gpu(multiprocessor_count=120), old_gpu()).env)
    saved = tmp_path / "node.json"
    saved.write_text(daemon.cli("devices", "--json").stdout)
    profile = start_daemon("--profile", saved)
    request = admit_request(ptx(), "all", grid=[250], block=[1024], cooperative=True)
    live, replayed = (d.stub.Admit(request).verdicts for d in (daemon, profile))
    assert [v.summary for v in live] == [v.summary for v in replayed]
    assert {v.basis.source for v in replayed} == {pb.SOURCE_RECORDED}
    fingerprint = json.loads(cli("devices", "--json", "--profile", saved).stdout)["fingerprint"]
    assert fingerprint == json.loads(saved.read_text())["fingerprint"]
