"""Nodes as fleets have them: on older drivers, and shared by MPS."""

import json

import pytest

from fake_gpus import gpu, old_gpu
from harness import MODULES, cli, codes, json_lines, pb, ptx

EXCLUSIVE_PROCESS = 3
OLD_DRIVERS = [("535.183.01", 12020), ("550.127.05", 12040)]


def on_driver(machine, version, api_version):
    machine.set(driver_version=version, driver_api_version=api_version)
    return machine.env


@pytest.mark.parametrize(("version", "api_version"), OLD_DRIVERS)
def test_an_older_driver_gives_the_same_kernels(start_daemon, fake_gpus, version, api_version):
    new = start_daemon(env=fake_gpus().env)
    old = start_daemon(env=on_driver(fake_gpus(), version, api_version))
    (device,) = old.devices()
    assert (device.state, device.caps.driver_version) == (pb.DEVICE_STATE_READY, version)
    assert device.caps.cluster_table == new.devices()[0].caps.cluster_table
    two = ptx("a", shared=64) + ptx("b").partition(b".address_size 64")[2]
    for module in (two, (MODULES / "nvcc_sm_90.cubin").read_bytes()):
        request = pb.InspectRequest(module={"data": module})
        expected, found = (d.stub.Inspect(request).inspections[0].module for d in (new, old))
        assert len(found.kernels) > 1 and found.kernels == expected.kernels
    assert old.admit(two, kernel="a", confirm=True).occupancy.confirmed
    assert codes(old.admit(two, kernel="c")) == ["CODE_KERNEL_NOT_FOUND"]


def test_a_driver_before_535_ends_the_daemon(start_daemon, fake_gpus):
    daemon = start_daemon(env=on_driver(fake_gpus(), "525.60.13", 12000), wait=False)
    assert daemon.wait_exit() == 1 and "535 or later" in daemon.log


# The SMs that a client of a real MPS server saw on an H200.
@pytest.mark.parametrize(
    ("replicas", "sms"), [(2, 66), (3, 42), (4, 32), (5, 26), (7, 18), (8, 14), (10, 12), (48, 8)]
)
def test_an_mps_share_has_the_sms_that_the_driver_gives(start_daemon, replicas, sms):
    (device,) = start_daemon("--profile", "h200", "--mps-replicas", replicas).devices()
    assert device.caps.sm_count == sms


def test_verdicts_labels_and_placement_are_for_one_pod(start_daemon, fake_gpus, tmp_path):
    machine = fake_gpus(gpu(compute_mode=EXCLUSIVE_PROCESS))
    whole = start_daemon("--node-name", "whole", env=machine.env)
    flags = ("--node-name", "shared", "--mps-replicas", 4, "--nfd-file", tmp_path / "labels")
    shared = start_daemon(*flags, env=machine.env)
    assert [w.code for w in whole.admit(ptx()).warnings] == [pb.HAZARD_EXCLUSIVE_PROCESS]
    assert not shared.admit(ptx()).warnings

    full = {"block": [1024], "cooperative": True}
    assert shared.admit(ptx(), grid=[64], **full).decision == pb.DECISION_ADMIT
    assert codes(shared.admit(ptx(), grid=[65], **full)) == ["CODE_COOPERATIVE_RESIDENCY"]
    large = ptx() + b".visible .global .b8 table[%d];" % (30 << 30)
    assert whole.admit(large).decision == pb.DECISION_ADMIT
    (violation,) = shared.admit(large).violations
    assert (violation.code, violation.scope) == (pb.CODE_GLOBAL_MEMORY, pb.SCOPE_THIS_GPU)

    mib = whole.devices()[0].caps.total_memory_bytes // 4 >> 20
    labels = (tmp_path / "labels").read_text().replace("launchgate.io/", "").split()
    assert {"mps-replicas=4", "min-sm-count=32", f"min-memory-mib={mib}"} <= set(labels)

    (tmp_path / "k.ptx").write_bytes(ptx())
    job = (tmp_path / "k.ptx", "--grid", 65, "--block", 1024, "--cooperative", "--json")
    placed = json_lines(cli("place", *job, "--node", f"{shared.address},{whole.address}").stdout)
    assert [(p["name"], p["decision"]) for p in placed] == [
        ("whole", "DECISION_ADMIT"),
        ("shared", "DECISION_REJECT"),
    ]


def test_a_share_never_counts_the_whole_gpus_clusters(start_daemon, fake_gpus):
    daemon = start_daemon("--mps-replicas", 4, env=fake_gpus().env)
    launch = {"grid": [8], "cluster": [8], "confirm": True}
    assert daemon.admit(ptx(), **launch).decision == pb.DECISION_ADMIT
    assert daemon.admit(ptx(), **launch, cooperative=True).decision == pb.DECISION_UNKNOWN


def test_a_saved_share_is_not_divided_again(start_daemon, fake_gpus, tmp_path):
    daemon = start_daemon("--mps-replicas", 10, env=fake_gpus(old_gpu()).env)
    (tmp_path / "node.json").write_text(daemon.cli("devices", "--json").stdout)
    again = start_daemon("--profile", tmp_path / "node.json", "--mps-replicas", 10)
    assert daemon.devices()[0].caps.sm_count == again.devices()[0].caps.sm_count == 4
    saved, served = (json.loads(d.cli("devices", "--json").stdout) for d in (daemon, again))
    assert saved["fingerprint"] == served["fingerprint"]
