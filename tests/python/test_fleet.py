"""Placement over daemons from Python."""

import gzip
import socket

import pytest

import launchgate
from fake_gpus import gpu
from harness import MODULES, cli, json_lines, ptx
from shipping import SHIPPED, built, shared_object, write

LARGE = {"grid": 1, "block": 128, "dynamic_shared_bytes": 200 << 10, "shared_opt_in": True}


@pytest.fixture
def start_nodes(start_daemon):
    def start(**profiles):
        return [
            start_daemon("--profile", each, "--node-name", name) for name, each in profiles.items()
        ]

    return start


def addresses(daemons):
    return [daemon.address for daemon in daemons]


def ranking(placements):
    return [(each.name, each.decision.name) for each in placements]


def test_one_node_of_a_kind_is_asked_and_one_decision_is_logged(start_nodes):
    daemons = start_nodes(t4="t4", first="h100-sxm", second="h100-sxm")
    ranked = launchgate.place(addresses(daemons), ptx(), tenant="team", job="j", **LARGE)
    assert ranking(ranked) == [("first", "ADMIT"), ("second", "ADMIT"), ("t4", "REJECT")]
    assert ranked and ranked[0].address == daemons[1].address and not ranked[2:]
    assert "65536" in ranked[2].reason and ranked[2].fix and ranked[0].occupancy
    assert [daemon.metric("cache_misses_total") > 0 for daemon in daemons] == [True, True, False]
    assert all(daemon.stop() == 0 for daemon in daemons)
    (line,) = (line for daemon in daemons for line in daemon.decisions())
    assert (line["method"], line["tenant"], line["job"]) == ("Place", "team", "j")
    assert line["decision"] == "DECISION_ADMIT" and "2 admitted, 1 rejected" in line["summary"]


def test_each_nodes_state_counts_as_it_does_for_the_command(start_daemon, fake_gpus):
    daemons = [
        start_daemon("--node-name", name, *flags, env=fake_gpus(gpu(free_memory=gib << 30)).env)
        for name, gib, *flags in [
            ("busy", 1),
            ("drained", 70),
            ("half", 40),
            ("idle", 70),
            ("strict", 70, "--max-module-bytes", 16),
        ]
    ]
    assert daemons[1].cli("drain").returncode == 0
    module = MODULES / "edge_global_2gib.ptx"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        nodes = [*addresses(daemons), f"127.0.0.1:{silent.getsockname()[1]}", "unix:/nowhere"]
        ranked = launchgate.place(nodes, module, grid=1, block=32, timeout=8)
    done = cli("place", module, "--grid", 1, "--block", 32, "--node", ",".join(nodes), "--json")
    assert ranking(ranked) == [(p["name"], p["decision"][9:]) for p in json_lines(done.stdout)]
    assert [each.name for each in ranked if each] == ["idle", "half"]
    assert ranked[-1].name == "busy" and ranked[-1].verdict.scope is launchgate.Scope.NOW


def test_a_fleet_places_batches_and_saved_workloads(start_nodes, tmp_path):
    daemons = start_nodes(t4="t4", a100="a100-80gb", h200="h200")
    fatbins = built("a", "75 80 90"), built("b c d", "80 90"), built("e", "90")
    library, saved = write(tmp_path / "ops.so", shared_object(*fatbins)), tmp_path / "facts"
    assert cli("check", library, "--save", saved).returncode == 0
    packed = write(tmp_path / "facts.json.gz", gzip.compress(saved.read_bytes()))
    with launchgate.Fleet(addresses(daemons)) as fleet:
        for work in saved, packed, launchgate.load_workload(saved):
            ranked = fleet.place(work)
            assert [(each.name, each.working_share) for each in ranked] == [
                ("h200", 1),
                ("a100", 0.8),
                ("t4", 0.2),
            ]
        assert not fleet.place(saved, driver_cuda_version="535")
        batch = [{"module": ptx()}, {"module": ptx(), "cluster": 2}]
        assert [each.name for each in fleet.place(batch, grid=2, block=32) if each] == ["h200"]


def test_a_wrong_job_raises_and_a_fleet_that_is_down_does_not(daemon):
    with pytest.raises(launchgate.InvalidRequest):
        launchgate.place([daemon.address], ptx(), grid=1, block=1, driver_cuda_version="new")
    with pytest.raises(TypeError, match="blok"):
        launchgate.place(["unix:/nowhere"], ptx(), blok=1)
    with pytest.raises(ValueError, match="--save"):
        launchgate.place([daemon.address], SHIPPED / "libfrom_80.so", grid=1, block=32)
    assert len(launchgate.place(f"{daemon.address},unix:/nowhere", ptx(), grid=1, block=1)) == 2
    with pytest.raises(ValueError, match="at least one"):
        launchgate.Fleet([])
    (node,) = launchgate.place(["unix:/nowhere"], ptx(), grid=1, block=1)
    assert node.decision is launchgate.Decision.UNKNOWN and "cannot reach" in str(node)
