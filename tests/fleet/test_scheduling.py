"""`launchgate place` steers the stock kube-scheduler, by the labels that the daemons write."""

import collections
import contextlib
import json

import pytest
import yaml

from cluster import resource
from harness import Daemon, cli, ptx, wait_until
from shipping import SHIPPED

PROFILES = ["t4", "l4", "a100-80gb", "h100-sxm"]
GPUS = 2
CONTAINER = {"name": "job", "image": "job", "resources": {"limits": {"nvidia.com/gpu": 1}}}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """For each profile, a daemon and the labels of its feature file."""
    folder = tmp_path_factory.mktemp("features")
    with contextlib.ExitStack() as running:
        started = {}
        for name in PROFILES:
            flags = ["--profile", name, "--node-name", name, "--nfd-file", folder / name]
            daemon = running.enter_context(Daemon(*flags, "--listen", "127.0.0.1:0"))
            wait_until((folder / name).exists, "the feature file")
            lines = (folder / name).read_text().splitlines()
            started[name] = daemon, dict(line.split("=") for line in lines if line[0] != "#")
        yield started


@pytest.fixture
def labelled(nodes, fleet):
    for name, (_, labels) in fleet.items():
        nodes.add_node(name, labels, GPUS)
    yield nodes
    nodes.kubectl("delete", "jobs,pods", "--all", "--force", "--grace-period=0")


@pytest.fixture
def place(fleet, tmp_path):
    module = tmp_path / "k.ptx"
    module.write_bytes(ptx())
    launch = ["--grid", 1, "--block", 128, "--shared-opt-in", "--timeout", 60]
    for daemon, _ in fleet.values():
        launch += ["--node", daemon.tcp_address]
    return lambda kib, *flags: cli(
        "place", module, *launch, "--dynamic-shared-bytes", kib * 1024, *flags
    )


def printed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "kib, fit", [(200, ["h100-sxm"]), (128, ["a100-80gb", "h100-sxm"]), (32, PROFILES)]
)
def test_a_job_fills_the_nodes_that_fit_and_no_other(labelled, place, tmp_path, kib, fit):
    # One pod for each GPU of the cluster: a pod stays unbound only if it may not take a free one.
    count = GPUS * len(PROFILES)
    pod = {"restartPolicy": "Never", "containers": [CONTAINER]}
    job = resource("batch/v1", "Job", f"needs-{kib}")
    job["spec"] = {"parallelism": count, "template": {"spec": pod}}
    (tmp_path / "job.yaml").write_text(yaml.dump(job))

    manifest = printed(place(kib, "--manifest", tmp_path / "job.yaml"))
    labelled.kubectl("create", "-f", "-", input=manifest)
    expected = collections.Counter(fit * GPUS + [None] * (count - len(fit) * GPUS))
    assert collections.Counter(labelled.scheduled(f"job-name=needs-{kib}", count)) == expected


def test_a_pod_takes_the_manifest_or_the_affinity(labelled, place, tmp_path):
    pod = resource("v1", "Pod", "by-manifest", {"test": "pod"}, spec={"containers": [CONTAINER]})
    (tmp_path / "pod.yaml").write_text(yaml.dump(pod))
    manifest = printed(place(200, "--manifest", tmp_path / "pod.yaml"))
    labelled.kubectl("create", "-f", "-", input=manifest)
    pod["metadata"]["name"] = "by-affinity"
    pod["spec"] |= yaml.safe_load(printed(place(200, "--affinity")))
    labelled.create(pod)
    assert labelled.scheduled("test=pod", 2) == ["h100-sxm", "h100-sxm"]


def test_a_librarys_affinity_takes_a_new_kind_of_node_and_prefers_the_known(labelled, fleet):
    flags = [f"--node={daemon.address}" for daemon, _ in fleet.values()]
    # It was not there when the affinity was made, and has a later driver and another GPU.
    later = {"fingerprint": "new", "driver-cuda-version": "13.2"}
    later |= dict.fromkeys(["min-compute-capability", "max-compute-capability"], "100")
    labels = fleet["h100-sxm"][1] | {f"launchgate.io/{key}": v for key, v in later.items()}
    labelled.add_node("b200", labels, GPUS)

    def start(name, count, *more):
        done = cli("place", SHIPPED / "libgap.so", "--affinity", *flags, *more)
        spec = {"containers": [CONTAINER]} | yaml.safe_load(printed(done))
        labelled.create(
            *(resource("v1", "Pod", f"{name}{n}", {"test": name}, spec=spec) for n in range(count))
        )
        return collections.Counter(labelled.scheduled(f"test={name}", count))

    known = ["l4", "a100-80gb", "h100-sxm", "b200"] * GPUS
    assert "t4" not in start("first", len(known), "--allow-unknown")
    assert start("strict", 1) == {None: 1}
    assert start("last", 1, "--allow-unknown") == {"t4": 1}


def test_a_job_that_fits_nowhere_is_refused_with_each_nodes_limit(fleet, place, tmp_path):
    pod = resource("v1", "Pod", "nowhere", spec={"containers": [CONTAINER]})
    (tmp_path / "pod.yaml").write_text(yaml.dump(pod))
    done = place(300, "--manifest", tmp_path / "pod.yaml")
    assert (done.returncode, done.stdout) == (1, "")
    for name, (_, labels) in fleet.items():
        assert name in done.stderr
        assert labels["launchgate.io/min-shared-opt-in-bytes"] in done.stderr.replace(",", "")


def test_the_dra_selector_gets_a_pod_a_gpu_that_fits(labelled, fleet, place):
    api, driver = "resource.k8s.io/v1", "gpu.nvidia.com"
    labelled.create(resource(api, "DeviceClass", driver, spec={}))
    # Each device as NVIDIA's DRA driver describes it.
    for name, (daemon, _) in fleet.items():
        (caps,) = (device.caps for device in daemon.devices())
        attributes = {
            "type": {"string": "gpu"},
            "uuid": {"string": caps.uuid},
            "productName": {"string": caps.name},
            "cudaComputeCapability": {"version": f"{caps.compute_major}.{caps.compute_minor}.0"},
        }
        pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
        devices = [{"name": "gpu-0", "attributes": attributes}]
        spec = {"driver": driver, "nodeName": name, "pool": pool, "devices": devices}
        labelled.create(resource(api, "ResourceSlice", name, spec=spec))

    def template(expression):
        exactly = {"deviceClassName": driver, "selectors": [{"cel": {"expression": expression}}]}
        claim = {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}}
        return resource(api, "ResourceClaimTemplate", "gpu", spec={"spec": claim})

    selector = printed(place(128, "--dra"))
    with pytest.raises(AssertionError, match="compilation failed"):
        labelled.create(template(selector + " &&"))
    labelled.create(template(selector))
    spec = {
        "containers": [{"name": "job", "image": "job"}],
        "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}],
    }
    labelled.create(*(resource("v1", "Pod", f"p{n}", {"test": "dra"}, spec=spec) for n in range(3)))

    def settled():
        """Two are bound, and the third has been turned away for want of a device."""
        pods = labelled.get("pods", "-l", "test=dra")["items"]
        bound = sorted(pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"])
        return len(bound) >= 2 and "cannot allocate all claims" in json.dumps(pods) and bound

    assert wait_until(settled, "the claims to be allocated") == ["a100-80gb", "h100-sxm"]
