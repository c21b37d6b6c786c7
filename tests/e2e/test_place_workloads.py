"""`launchgate place` with libraries and packages, and the nodes that its affinity selects."""

import contextlib

import pytest
import yaml

from harness import Daemon, cli, json_lines, wait_until
from placing import PREFERRED, REQUIRED, affinity, selects
from shipping import EVERYWHERE, FROM_80, SHIPPED, write, zipped


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """By profile: the flag that names a daemon, and its labels."""
    folder = tmp_path_factory.mktemp("labels")
    with contextlib.ExitStack() as running:
        nodes = {}
        for name in ("t4", "h200"):
            flags = ["--profile", name, "--node-name", name, "--nfd-file", folder / name]
            daemon = running.enter_context(Daemon(*flags, "--max-module-bytes", "1KiB"))
            wait_until((folder / name).exists, "the feature file")
            lines = (folder / name).read_text().splitlines()
            labels = dict(line.split("=") for line in lines[1:]) | {"kubernetes.io/arch": "amd64"}
            nodes[name] = f"--node={daemon.address}", labels
        yield nodes


def place(fleet, *arguments):
    return cli("place", *arguments, *(flag for flag, _ in fleet.values()))


def changed(labels, **values):
    return labels | {f"launchgate.io/{key.replace('_', '-')}": v for key, v in values.items()}


def test_a_wheel_selects_by_capability_and_driver(fleet, tmp_path):
    wheel = write(tmp_path / "ops.whl", zipped({"ops/_C.so": FROM_80}))
    terms = affinity(place(fleet, wheel, "--affinity"))[REQUIRED]["nodeSelectorTerms"]
    h200 = fleet["h200"][1]
    assert selects(terms, h200) and not selects(terms, fleet["t4"][1])
    patched = changed(h200, fingerprint="new")
    assert selects(terms, changed(patched, driver_cuda_version="14.2"))
    assert selects(
        terms, changed(patched, min_compute_capability="89", max_compute_capability="120")
    )
    assert not selects(terms, changed(patched, driver_cuda_version="12.8"))
    assert not selects(terms, changed(patched, min_compute_capability="75"))
    assert not selects(terms, changed(patched, ready="false"))


def test_unknown_nodes_are_named_and_can_be_kept_less_preferred(fleet):
    t4, h200 = fleet["t4"][1], fleet["h200"][1]
    for shape in [], ["--min-occupancy", "10%"]:
        job = [SHIPPED / "libgap.so", *shape, "--affinity"]
        done = place(fleet, *job)
        assert "Left out as unknown: t4." in done.stderr
        assert not selects(affinity(done)[REQUIRED]["nodeSelectorTerms"], t4)
        kept = affinity(place(fleet, *job, "--allow-unknown"))
        preferred = [each["preference"] for each in kept[PREFERRED]]
        assert [selects(kept[REQUIRED]["nodeSelectorTerms"], node) for node in (t4, h200)] == [
            True
        ] * 2
        assert [selects(preferred, node) for node in (t4, h200)] == [False, True]


def test_only_unknown_nodes_give_an_affinity_only_if_allowed():
    job = ["place", SHIPPED / "libgap.so", "--pool", "t4"]
    assert cli(*job, "--affinity").returncode == 3
    assert REQUIRED in affinity(cli(*job, "--affinity", "--allow-unknown"))
    assert "Tesla T4" in cli(*job, "--dra", "--allow-unknown").stdout


def test_several_paths_and_the_flags_for_parts(fleet, tmp_path):
    paths = write(tmp_path / "a.so", EVERYWHERE), write(tmp_path / "b.so", FROM_80)

    def on_t4(*flags):
        ranked = json_lines(place(fleet, *paths, "--json", *flags).stdout)
        return next(node["decision"] for node in ranked if node["name"] == "t4")

    assert on_t4() == "DECISION_UNKNOWN"
    assert on_t4("--ignore", "*/b.so") == "DECISION_ADMIT"
    assert on_t4("--require", "*/b.so") == on_t4("--strict") == "DECISION_REJECT"


def test_a_fleet_with_two_processors_is_told_apart():
    done = cli("place", SHIPPED / "libfrom_80.so", "--pool", "h200,gh200", "--affinity")
    (term,) = affinity(done)[REQUIRED]["nodeSelectorTerms"]
    assert {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]} in term[
        "matchExpressions"
    ]


@pytest.mark.parametrize(
    "resources",
    [
        {"limits": {"nvidia.com/gpu": 1}},
        {"requests": {"nvidia.com/mig-1g.10gb": "1"}},
        {"claims": [{"name": "gpu"}]},
    ],
)
def test_only_pods_that_ask_for_a_gpu_are_changed(fleet, tmp_path, resources):
    def group(resources):
        return {"template": {"spec": {"containers": [{"image": "ray", "resources": resources}]}}}

    head = group({"limits": {"cpu": 1, "nvidia.com/gpu": 0}})
    cluster = {"headGroupSpec": head, "workerGroupSpecs": [group(resources)]}
    job = {"kind": "RayJob", "spec": {"rayClusterSpec": cluster}}
    manifest = write(tmp_path / "job.yaml", yaml.dump(job).encode())
    done = place(fleet, SHIPPED / "libfrom_80.so", "--manifest", manifest)
    placed = yaml.safe_load(done.stdout)["spec"]["rayClusterSpec"]
    assert placed["headGroupSpec"] == head
    assert "affinity" in placed["workerGroupSpecs"][0]["template"]["spec"]
