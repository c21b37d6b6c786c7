"""`launchgate place --manifest` on images from a real registry, and where the real scheduler then
binds the pods. The same pods are placed by the daemons' labels and by the cluster's own."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import yaml

from cluster import resource
from harness import Daemon, cli, json_lines, pb, wait_until
from placing import GPU, container, gfd_labels, kind, printed, required, site_file
from shipping import SHIPPED

# Each node's model and driver, and the built-in profile that its daemon's is made from.
NODES = {
    "t4": ("t4", "580.65.06", "t4"),
    "a100-old": ("a100", "535.183.01", "a100-80gb"),
    "a100": ("a100", "580.65.06", "a100-80gb"),
    "h100": ("h100", "580.65.06", "h100-sxm"),
    "gh200": ("gh200", "580.65.06", "gh200"),
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """For each node, its daemon and all of its labels."""
    folder = tmp_path_factory.mktemp("fleet")
    with contextlib.ExitStack() as running:
        started = {}
        for name, (model, driver, profile) in NODES.items():
            saved = json.loads(printed(cli("devices", "--profile", profile, "--json")))
            cuda = "12.2" if driver < "580" else "13.0"
            saved["devices"][0]["caps"] |= {"driver_version": driver, "driver_cuda_version": cuda}
            (folder / f"{name}.json").write_text(json.dumps(saved))
            flags = ["--profile", folder / f"{name}.json", "--nfd-file", folder / name]
            daemon = running.enter_context(Daemon(*flags, "--node-name", name))
            wait_until((folder / name).exists, "the feature file")
            own = dict(line.split("=") for line in (folder / name).read_text().splitlines()[1:])
            started[name] = daemon, own | gfd_labels(model, driver) | {"pool": model}
        yield started


@pytest.fixture(scope="module")
def site(cluster, fleet):
    for name, (_, labels) in fleet.items():
        cluster.add_node(name, labels, gpus=2)
    yield cluster
    cluster.remove_pods()
    cluster.kubectl("delete", "nodes", "--all")


@pytest.fixture
def node_list(site, tmp_path):
    def save():
        (tmp_path / "nodes.json").write_text(site.kubectl("get", "nodes", "-o", "json"))
        return ["--node-list", tmp_path / "nodes.json"]

    return save


def daemons(fleet, *left_out):
    return [
        f"--node={daemon.address}" for name, (daemon, _) in fleet.items() if name not in left_out
    ]


@pytest.fixture(params=["daemons", "labels"])
def place(request, fleet, node_list):
    source = daemons(fleet) if request.param == "daemons" else node_list()
    return lambda text, *flags: cli("place", *source, "--manifest", "-", *flags, input=text)


def job(*containers, **spec):
    """Each pod takes both GPUs of a node, and there is one for each node."""
    for each in containers:
        each["resources"]["limits"][GPU] *= 2 // len(containers)
    template = {"spec": {"restartPolicy": "Never", "containers": list(containers), **spec}}
    spec = {"parallelism": len(NODES), "template": template}
    return yaml.dump(resource("batch/v1", "Job", "train", spec=spec))


def test_a_container_that_runs_nowhere_decides_for_the_pod(place, images):
    done = place(job(container(images["everywhere"]), container(images["blackwell"], "late")))
    assert (done.returncode, done.stdout) == (1, "")
    assert "container late: " in done.stderr and "0 admitted, 5 rejected" in done.stderr


def test_one_containers_cuda_compat_excuses_no_other(site, place, images):
    def bound(*containers):
        return site.run_job(printed(place(job(*containers))), "train")

    assert bound(container(images["compat"])) == {"a100-old", "a100", "h100"}
    assert bound(container(images["compat"]), container(images["from-80"], "b")) == {"a100", "h100"}


def test_each_container_is_judged_with_its_own_env(site, place, images):
    def placed(*containers, flags=()):
        return place(job(*containers), "--runtime", "legacy", *flags)

    strict = images["strict"]
    lifted = {"ON": "1", "NVIDIA_DISABLE_REQUIRE": "$(ON)"}
    assert site.run_job(printed(placed(container(strict, **lifted))), "train") == {"a100", "h100"}
    assert placed(container(strict, **lifted), container(strict, "plain")).returncode == 1
    elsewhere = {"configMapKeyRef": {"name": "a", "key": "b"}}
    done = placed(container(strict, NVIDIA_DISABLE_REQUIRE=elsewhere))
    assert done.returncode == 3 and "0 admitted, 3 rejected, 2 unknown" in done.stderr
    given = ["--env", "NVIDIA_DISABLE_REQUIRE=1"]
    assert placed(container(strict, NVIDIA_DISABLE_REQUIRE=elsewhere), flags=given).returncode == 0
    # Only an image with a libcuda of its own starts otherwise with another library path.
    assert "2 admitted" in placed(container(images["from-80"], LD_LIBRARY_PATH=elsewhere)).stderr
    done = placed(container(images["compat"], LD_LIBRARY_PATH=elsewhere))
    assert "0 admitted, 2 rejected, 3 unknown" in done.stderr


def test_an_x86_image_stays_off_an_arm_node_whichever_daemons_answer(site, fleet, images):
    text = job(container(images["from-80"]))

    def manifest(*nodes):
        return cli("place", *nodes, "--manifest", "-", input=text)

    down = "--node=unix:/nowhere"
    everyone = printed(manifest(*daemons(fleet)))
    assert printed(manifest(*daemons(fleet, "gh200"))) == everyone
    assert printed(manifest(*daemons(fleet, "gh200", "t4", "h100"), down)) == everyone
    unconfirmed = manifest(*daemons(fleet, "a100", "h100"), down)
    assert (unconfirmed.returncode, unconfirmed.stdout) == (3, everyone)
    assert site.run_job(everyone, "train") == {"a100", "h100"}


def test_a_pass_replaces_the_terms_of_an_earlier_image(site, place, images):
    first = text = printed(place(job(container(images["hopper"]))))
    for _ in range(3):
        text = printed(place(text))
    assert text == first
    assert site.run_job(text, "train") == {"h100"}
    text = printed(place(text.replace(images["hopper"], images["everywhere"])))
    assert site.run_job(text, "train") == {"t4", "a100", "h100"}
    text = printed(place(text.replace(images["everywhere"], images["no-code"])))
    assert yaml.safe_load(text) == yaml.safe_load(job(container(images["no-code"])))


def test_what_has_no_gpu_code_passes_through_and_a_workflow_gets_a_warning(site, place, images):
    plain = yaml.safe_load(job(container(images["no-code"])).replace("train", "plain"))
    steps = {"templates": [{"name": "main", "container": container(images["hopper"])}]}
    workflow = resource("argoproj.io/v1alpha1", "Workflow", "flow", spec=steps)
    mixed = yaml.safe_load(job(container(images["no-code"]), container(images["hopper"], "b")))
    done = place(yaml.dump_all([plain, workflow, mixed]))
    assert "Warning: Workflow/flow asks for a GPU outside a pod spec" in done.stderr
    *unchanged, placed = yaml.safe_load_all(printed(done))
    assert unchanged == [plain, workflow]
    assert site.run_job(yaml.dump(unchanged[0]), "plain") == set(NODES)
    assert site.run_job(yaml.dump(placed), "train") == {"h100"}


def rule(key, operator, *values):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    "own, usable",
    [
        ({"nodeSelector": {"nvidia.com/gpu.product": "Tesla-T4"}}, set()),
        ({"nodeSelector": {"kubernetes.io/hostname": "h100"}}, {"h100"}),
        (rule("nvidia.com/gpu.compute.major", "Lt", "9"), {"a100"}),
    ],
)
def test_only_the_nodes_that_a_pod_selects_are_counted(site, place, images, own, usable):
    text = job(container(images["from-80"]), **own)
    done = place(text)
    assert f"{len(usable)} admitted" in done.stderr and "own selectors" in done.stderr
    assert done.returncode == (0 if usable else 1)
    assert not usable or site.run_job(done.stdout, "train") == usable


def test_a_list_of_nodes_also_tells_their_other_labels_taints_and_gpus(
    site, fleet, node_list, images
):
    def counted(text, *source):
        (pod,) = json_lines(cli("place", *source, "--manifest", "-", "--json", input=text).stdout)
        return {each["name"] for each in pod["placements"] if "ADMIT" in each["decision"]}, pod

    in_pool = job(container(images["from-80"]), **rule("pool", "NotIn", "a100"))
    names, pod = counted(in_pool, *daemons(fleet))
    assert names == {"a100", "h100"} and "selects by pool" in pod["warnings"][0]
    site.kubectl("taint", "node", "h100", "team=a:NoSchedule")
    try:
        source = [*daemons(fleet), *node_list()]
        tolerant = {"tolerations": [{"key": "team", "value": "a"}]}
        for text, usable in [
            (in_pool, set()),
            (job(container(images["from-80"])), {"a100"}),
            (job(container(images["from-80"]), **tolerant), {"a100", "h100"}),
            (job(container(images["from-80"], gpus=2)), set()),
        ]:
            assert counted(text, *source)[0] == usable
            by_daemons = printed(cli("place", *daemons(fleet), "--manifest", "-", input=text))
            assert site.run_job(by_daemons, "train") == usable
    finally:
        site.kubectl("taint", "node", "h100", "team-")


def test_json_ranks_unknown_nodes_and_gives_the_fix(site, place, images):
    text = job(container(images["gaps"]))
    (pod,) = json_lines(place(text, "--json").stdout)
    assert (pod["owner"], pod["decision"]) == ("Job/train", "DECISION_UNKNOWN")
    unknown = [each for each in pod["placements"] if "UNKNOWN" in each["decision"]]
    assert [each["working_share"] for each in unknown] == [0.8, 0.8, 0.2]
    done = place(text, "--allow-unknown")
    assert f"fix: {unknown[2]['fix']}" in done.stderr
    assert site.run_job(printed(done), "train") == {"t4", "a100", "h100"}


def test_a_placement_is_one_logged_decision_with_its_tenant(fleet, images):
    def lines():
        return [line for daemon, _ in fleet.values() for line in daemon.decisions()]

    text = job(container(images["everywhere"]), container(images["from-80"], "b"))
    named = text.replace("name: train", "name: logged\n  namespace: vision")
    printed(cli("place", *daemons(fleet), "--manifest", "-", input=named))
    (line,) = wait_until(lambda: [each for each in lines() if each.get("tenant") == "vision"])
    assert (line["method"], line["job"], line["decision"]) == (
        "Place",
        "Job/logged",
        "DECISION_ADMIT",
    )
    assert {each["method"] for each in lines()} == {"Place"}


@pytest.mark.parametrize("own", [{}, rule("pool", "In", "t4", "h100", "gh200")])
def test_the_cluster_term_can_be_added_to_a_gated_pod(site, node_list, images, own):
    spec = {"containers": [container(images["hopper"])], "schedulingGates": [{"name": "test"}]}
    site.create(resource("v1", "Pod", "gated", {"test": "gated"}, spec=spec | own))
    stored = site.kubectl("get", "pod", "gated", "-o", "yaml")
    placed = printed(cli("place", *node_list(), "--allow-unknown", "--manifest", "-", input=stored))
    assert len(required(yaml.safe_load(placed)["spec"]["affinity"]["nodeAffinity"])) == 1
    site.kubectl("replace", "-f", "-", input=placed)
    stored = site.kubectl("get", "pod", "gated", "-o", "yaml")
    again = cli("place", *node_list(), "--allow-unknown", "--manifest", "-", input=stored)
    assert printed(again) == stored
    site.kubectl("patch", "pod", "gated", "-p", '{"spec": {"schedulingGates": null}}')
    assert wait_until(lambda: site.get("pod", "gated")["spec"].get("nodeName")) == "h100"
    site.remove_pods()


def check_dra_selector(site, done):
    assert 10_000 < len(printed(done)) <= 10_240 and "within Kubernetes' 10 KiB" in done.stderr
    selectors = [{"cel": {"expression": done.stdout}}]
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": selectors}}
    claim = resource("resource.k8s.io/v1", "ResourceClaim", "many")
    site.create(claim | {"spec": {"devices": {"requests": [request]}}}, flags=["--dry-run=server"])


def test_a_dra_selector_for_many_drained_gpus_stays_within_the_limit(site, start_daemon, fake_gpus):
    idle = start_daemon(env=fake_gpus().env)
    listing = idle.stub.ListDevices(pb.ListDevicesRequest())
    drained = pb.ListDevicesResponse(fingerprint=listing.fingerprint, node_name="drained")
    for number in range(300):
        drained.devices.append(listing.devices[0])
        drained.devices[-1].state = pb.DEVICE_STATE_DRAINED
        drained.devices[-1].caps.uuid = f"GPU-{number:036}"
    lister = grpc.unary_unary_rpc_method_handler(lambda *_: drained.SerializeToString())
    service = "launchgate.v1.LaunchGateService"
    handler = grpc.method_handlers_generic_handler(service, {"ListDevices": lister})
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    nodes = f"{idle.address},127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        check_dra_selector(site, cli("place", SHIPPED / "libfrom_80.so", "--node", nodes, "--dra"))
    finally:
        server.stop(None)


def test_a_dra_selector_for_many_kinds_stays_within_the_limit(site, tmp_path):
    saved = printed(cli("devices", "--profile", "h200", "--json"))
    kinds = [kind("any", "sm_86"), kind("any-old", "sm_86", "535")]
    for number in range(100):
        (tmp_path / f"{number}.json").write_text(saved.replace("NVIDIA H200", f"Model {number}"))
        kinds.append(kind(f"model-{number}", f"{number}.json"))
    flags = ["--site", site_file(tmp_path / "site.yaml", *kinds), "--dra"]
    done = cli("place", SHIPPED / "libfrom_80.so", *flags)
    assert "compareTo(semver('8.6.0')) == 0 && " in done.stdout
    check_dra_selector(site, done)
