"""`place` over a fleet says of each node what it says of that node alone, in any order."""

import contextlib
from random import Random

import pytest
import yaml

from fake_gpus import FakeGpus, gpu, old_gpu
from harness import MODULES, Daemon, cli, json_lines, ptx

GIB = 1 << 30
NODES = {
    "idle": (gpu(free_memory=70 * GIB), ()),
    "busy": (gpu(free_memory=1 * GIB), ()),
    "drained": (gpu(), ()),
    "strict": (gpu(), ("--max-module-bytes", 1000)),
    "no-context": (gpu(fault="context_out_of_memory"), ("--contexts", "on-demand")),
    "shared": (gpu(), ("--mps-replicas", 4)),
    "old": (old_gpu(), ()),
}
GLOBALS = b".visible .global .b8 table[%d];" % (2 * GIB)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        daemons = {}
        for name, (device, flags) in NODES.items():
            machine = FakeGpus(tmp_path_factory.mktemp(name), device)
            daemons[name] = stack.enter_context(
                Daemon("--node-name", name, *flags, env=machine.env)
            )
        assert daemons["drained"].cli("drain").returncode == 0
        yield daemons


def place(fleet, names, *job):
    return cli("place", *job, *(f"--node={fleet[name].address}" for name in names))


def answers(fleet, names, *job):
    done = place(fleet, names, *job, "--json")
    assert done.returncode != 2, done.stderr
    keys = ("decision", "reason", "occupancy")
    return {p["name"]: tuple(p.get(key) for key in keys) for p in json_lines(done.stdout)}


def decision_of(fleet, names, *job):
    found = answers(fleet, names, *job)
    return [found[name][0].removeprefix("DECISION_") for name in names]


def draw_job(random, path):
    module = ptx(tag="x" * random.choice([0, 2000])) + random.choice([b"", GLOBALS])
    path.write_bytes(module)
    cluster = random.choice([(), ("--cluster", 2), ("--cluster", 1)])
    shape = random.choice(
        [(), ("--kernel", "k", "--block", 1024, "--grid", 2 * random.randint(1, 140))]
    )
    extras = [("--cooperative",), ("--sm-count", 16), ("--min-compute-capability", "8.0")]
    return [path, *shape, *cluster, *sum(random.sample(extras, random.randint(0, 2)), ())]


def test_each_node_is_placed_as_it_is_alone(fleet, tmp_path):
    random = Random(1)
    seen = set()
    for _ in range(8):
        job = draw_job(random, tmp_path / "k.ptx")
        alone = {name: answers(fleet, [name], *job)[name] for name in NODES}
        seen |= {answer[0] for answer in alone.values()}
        for count in (len(NODES), len(NODES), 3):
            names = random.sample(list(NODES), count)
            assert answers(fleet, names, *job) == {name: alone[name] for name in names}, job
    assert len(seen) == 3


def test_a_busy_nodes_reject_hides_no_unknown_from_the_others(fleet, tmp_path):
    (tmp_path / "k.ptx").write_bytes(ptx() + GLOBALS)
    job = (tmp_path / "k.ptx", "--cooperative", "--cluster", 2, "--sm-count", 16)
    assert decision_of(fleet, ["busy", "idle"], *job) == ["REJECT", "UNKNOWN"]
    assert decision_of(fleet, ["idle", "busy"], *job) == ["UNKNOWN", "REJECT"]


def test_a_busy_node_is_asked_once_about_an_idle_gpu_of_each_kind(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus(*(gpu(free_memory=GIB) for _ in range(3))).env)
    assert cli("place", MODULES / "edge_global_2gib.ptx", "--node", daemon.address).returncode == 1
    assert daemon.metric("rpc_duration_seconds_count", method="AdmitBatch") == 1


def test_memory_for_a_share_of_the_sms_alone_is_unknown_as_in_a_verdict(fleet, tmp_path):
    text = (MODULES / "edge_local_400000.ptx").read_text().replace("400000", "16000")
    (tmp_path / "k.ptx").write_text(text)
    job = (tmp_path / "k.ptx", "--grid", 1, "--block", 32, "--sm-count")
    for sms, status, decision in [(16, 3, "UNKNOWN"), (64, 1, "REJECT")]:
        assert fleet["busy"].cli("admit", *job, sms).returncode == status
        assert decision_of(fleet, ["idle", "busy"], *job, sms) == ["ADMIT", decision]


def test_a_nodes_limit_makes_only_that_node_unknown(fleet, tmp_path):
    (tmp_path / "k.ptx").write_bytes(ptx(tag="x" * 2000))
    found = answers(fleet, ["strict", "old"], tmp_path / "k.ptx")
    assert found["strict"][0] == "DECISION_UNKNOWN" and "--max-module-bytes" in found["strict"][1]
    assert found["old"][0] == "DECISION_ADMIT"
    assert "[strict]" in selected(fleet, ["strict", "idle"], tmp_path / "k.ptx")


def selected(fleet, names, *job):
    affinity = yaml.safe_load(place(fleet, names, *job, "--affinity").stdout)
    return yaml.safe_dump(affinity, default_flow_style=True, width=10**6)


def test_a_node_with_no_fingerprint_is_selected_by_name(fleet):
    text = selected(fleet, ["no-context", "idle"], MODULES / "edge_plain.ptx")
    assert "{key: metadata.name, operator: In, values: [no-context]}" in text
    assert "''" not in text


def test_the_dra_selector_reads_a_uuid_only_where_there_is_one(fleet):
    job = (MODULES / "edge_global_2gib.ptx", "--dra")
    uuid = "device.attributes['gpu.nvidia.com'].uuid"
    assert f"!(has({uuid}) && {uuid} in [" in place(fleet, ["idle", "busy"], *job).stdout


def test_the_timeout_bounds_pools_and_profiles(compiler, tmp_path):
    (tmp_path / "k.ptx").write_bytes(compiler.module("hang"))
    job = (tmp_path / "k.ptx", "--ptxas", compiler.path, "--timeout", 0.5)
    pool = cli("place", *job, "--pool", "h100-sxm", timeout=40)
    assert pool.returncode == 3 and "deadline" in pool.stdout
    profile = cli("admit", *job, "--profile", "h100-sxm", timeout=40)
    assert profile.returncode == 2 and "deadline" in profile.stderr


def test_a_node_that_refuses_is_kept_out_when_an_unknown_twin_is_let_in(fleet, tmp_path):
    (tmp_path / "k.ptx").write_bytes(ptx(directives=".reqntid 64", tag="x" * 2000))
    job = (tmp_path / "k.ptx", "--grid", 1, "--block", 32, "--allow-unknown")
    assert decision_of(fleet, ["strict", "idle"], *job) == ["UNKNOWN", "REJECT"]
    assert place(fleet, ["strict", "idle"], *job, "--affinity").returncode != 0
    hinted = place(fleet, ["strict", "idle"], *job[:-1], "--affinity")
    assert "strict" in hinted.stderr and "--allow-unknown" not in hinted.stderr
    (tmp_path / "k.ptx").write_bytes(ptx() + GLOBALS)
    job = (tmp_path / "k.ptx", "--cooperative", "--cluster", 2, "--sm-count", 16, "--allow-unknown")
    text = selected(fleet, ["busy", "idle"], *job)
    assert "{key: metadata.name, operator: NotIn, values: [busy]}" in text
