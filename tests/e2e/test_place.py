"""`launchgate place`, over real daemons."""

import contextlib
import json
import socket

import pytest
import yaml

from fake_gpus import gpu
from harness import MODULES, Daemon, cli, json_lines, ptx

NODES = {"t4-a": "t4", "h100-a": "h100-sxm", "h100-b": "h100-sxm", "mixed": "h100-sxm,t4"}


@pytest.fixture(scope="module")
def fleet():
    with contextlib.ExitStack() as stack:
        daemons = {}
        for name, profiles in NODES.items():
            flags = [f"--profile={profile}" for profile in profiles.split(",")]
            daemon = Daemon(*flags, "--node-name", name, "--listen", "127.0.0.1:0")
            daemons[name] = stack.enter_context(daemon)
        yield daemons


@pytest.fixture
def job(tmp_path):
    """The arguments for a launch of a new module that needs this many KiB of shared memory."""
    (tmp_path / "k.ptx").write_bytes(ptx(tag=tmp_path.name))
    launch = [tmp_path / "k.ptx", "--grid", 1, "--block", 128, "--shared-opt-in"]
    return lambda kib: [*launch, "--dynamic-shared-bytes", kib * 1024]


def nodes(*daemons):
    return [f"--node={daemon.address}" for daemon in daemons]


def ranking(done):
    return [(p["name"], p["decision"].removeprefix("DECISION_")) for p in json_lines(done.stdout)]


def fingerprint(daemon):
    return json.loads(daemon.cli("devices", "--json").stdout)["fingerprint"]


def terms(pod_spec):
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    return pod_spec["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"]


def ours(daemon):
    return [
        {"key": "launchgate.io/fingerprint", "operator": "In", "values": [fingerprint(daemon)]},
        {"key": "launchgate.io/ready", "operator": "In", "values": ["true"]},
    ]


def test_nodes_are_ranked_with_reasons_and_one_of_a_kind_is_asked(fleet, job):
    def misses():
        twins = fleet["h100-a"], fleet["h100-b"]
        return sum(d.metrics().value("launchgate_cache_misses_total") > 0 for d in twins)

    done = cli("place", *job(200), *nodes(*fleet.values()), "--json")
    assert done.returncode == 0
    assert ranking(done) == [
        ("h100-a", "ADMIT"),
        ("h100-b", "ADMIT"),
        ("t4-a", "REJECT"),
        ("mixed", "REJECT"),
    ]
    assert all("65536" in refusal["reason"] for refusal in json_lines(done.stdout)[2:])
    assert misses() == 1


def test_a_job_that_fits_nowhere_prints_no_affinity(fleet, job):
    done = cli("place", *job(300), *nodes(*fleet.values()), "--affinity")
    assert (done.returncode, done.stdout) == (1, "")
    assert "232448" in done.stderr and "0 admitted, 4 rejected" in done.stderr


def test_silent_and_dead_nodes_are_unknown_and_the_rest_still_answer(fleet, job):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        absent = [f"127.0.0.1:{silent.getsockname()[1]}", f"unix:{fleet['t4-a'].folder}/none"]
        flags = [*(f"--node={address}" for address in absent), "--timeout", 6, "--json"]
        done = cli("place", *job(200), *flags, *nodes(fleet["t4-a"]))
    assert done.returncode == 3
    assert ranking(done) == [(absent[0], "UNKNOWN"), (absent[1], "UNKNOWN"), ("t4-a", "REJECT")]


def test_another_node_of_the_kind_is_asked_if_the_first_fails(fleet, start_daemon, job):
    strict = start_daemon("--profile", "h100-sxm", "--max-module-bytes", 16, "--node-name", "s")
    done = cli("place", *job(1), *nodes(strict, fleet["h100-a"]), "--json")
    assert ("h100-a", "ADMIT") in ranking(done)


def test_pools_a_file_of_nodes_and_a_dns_name(fleet, job, tmp_path):
    (tmp_path / "pool.json").write_text(fleet["h100-a"].cli("devices", "--json").stdout)
    (tmp_path / "nodes").write_text(f"# the old rack\r\n{fleet['t4-a'].address}\r\n\r\n")
    flags = ["--pool", tmp_path / "pool.json", "--pool", "l4", "--nodes-file", tmp_path / "nodes"]
    done = cli("place", *job(200), *flags, "--dns", fleet["h100-b"].tcp_address, "--json")
    assert ranking(done) == [
        ("h100-b", "ADMIT"),
        (str(tmp_path / "pool.json"), "ADMIT"),
        ("t4-a", "REJECT"),
        ("l4", "REJECT"),
    ]
    assert {p["fingerprint"] for p in json_lines(done.stdout)[:2]} == {fingerprint(fleet["h100-a"])}


def test_a_batch_must_fit_whole(fleet, job, tmp_path):
    launch = {"module": str(job(0)[0]), "grid": 2, "block": 32}
    text = f"{json.dumps(launch)}\n{json.dumps(launch | {'cluster': 2})}\n"
    flags = nodes(fleet["t4-a"], fleet["h100-a"])
    done = cli("place", "--batch", "-", *flags, "--json", input=text)
    assert ranking(done) == [("h100-a", "ADMIT"), ("t4-a", "REJECT")]
    assert json_lines(done.stdout)[1]["reason"].startswith("stdin:2: ")


def test_busy_and_drained_nodes_of_a_fitting_kind_are_left_out(start_daemon, fake_gpus):
    idle, busy, drained = (
        start_daemon("--node-name", name, env=fake_gpus(gpu(free_memory=gib << 30)).env)
        for name, gib in [("idle", 70), ("busy", 1), ("drained", 70)]
    )
    assert drained.cli("drain").returncode == 0
    command = ["place", MODULES / "edge_global_2gib.ptx", *nodes(drained, busy, idle)]
    done = cli(*command, "--json")
    assert ranking(done) == [("idle", "ADMIT"), ("drained", "UNKNOWN"), ("busy", "REJECT")]
    assert "1.0 GiB free now" in json_lines(done.stdout)[2]["reason"]
    (term,) = terms(yaml.safe_load(cli(*command, "--affinity").stdout))
    assert term == {
        "matchExpressions": ours(idle),
        "matchFields": [
            {"key": "metadata.name", "operator": "NotIn", "values": [name]}
            for name in ["busy", "drained"]
        ],
    }


MANIFEST = """\
kind: ConfigMap
data: {flag: "true", octal: '0755', none: "null", empty: "", "1": "2", text: "naïve: #1\\t"}
---
kind: CronJob
metadata: {annotations: null, labels: {}}
spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        spec:
          hostPID: false
          volumes: []
          containers:
            - &main
              name: a
              args: [-v, --port=80, !!str 12]
              command:
                - |
                  echo "one"
                    two
            - <<: *main
              name: b
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions: [{key: zone, operator: In, values: ["1"]}]
                  - matchFields: [{key: metadata.name, operator: In, values: [n1]}]
                  - {}
---
kind: Pod
spec: {containers: [{name: a}]}
"""


def test_a_manifest_gains_the_affinity_and_nothing_else_changes(fleet, job):
    done = cli("place", *job(200), *nodes(*fleet.values()), "--manifest", "-", input=MANIFEST)
    required = ours(fleet["h100-a"])
    expected = list(yaml.safe_load_all(MANIFEST))
    by_zone, by_name, _ = terms(expected[1]["spec"]["jobTemplate"]["spec"]["template"]["spec"])
    by_zone["matchExpressions"] += required
    by_name["matchExpressions"] = required
    got = list(yaml.safe_load_all(done.stdout))
    assert terms(got[2]["spec"]) == [{"matchExpressions": required}]
    del got[2]["spec"]["affinity"]
    assert got == expected


@pytest.mark.parametrize(
    "manifest, cause",
    [
        ("kind: [", "line"),
        ("spec: {containers: [], affinity: 3}", "affinity is not a mapping"),
        ("a: &a [*a]", "too deep"),
    ],
)
def test_a_bad_manifest_is_an_error(job, manifest, cause):
    done = cli("place", *job(1), "--pool", "t4", "--manifest", "-", input=manifest)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_the_dra_selector_names_the_products_that_fit(job):
    selector = cli("place", *job(200), "--pool", "t4,h200,h100-mig-1g.10gb", "--dra").stdout
    assert ".productName == 'NVIDIA H200'" in selector and ".profile == '1g.10gb'" in selector
    assert "T4" not in selector


def test_a_wrong_job_or_no_fleet_is_status_2(fleet, job):
    assert "--node" in cli("place", *job(1)).stderr
    launch = {"module": str(MODULES / "nvcc_sm_90.cubin"), "grid": 1, "block": 1}
    done = cli("place", "--batch", "-", *nodes(fleet["h100-a"]), input=json.dumps(launch))
    assert done.returncode == 2 and "name a kernel" in done.stderr
