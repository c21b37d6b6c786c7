"""`launchgate audit` on what kubectl prints of a real cluster, whose controllers made the pods."""

import pytest

from cluster import resource
from harness import cli, error_of, json_lines, wait_until
from placing import container, gfd_labels, kind, node, object_list, site_file


def owner(kind, name, image, count=1, **spec):
    spec = {"containers": [container(image)], **spec}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    if kind == "Job":
        spec["restartPolicy"] = "Never"
        return resource("batch/v1", kind, name, spec={"parallelism": count, "template": template})
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return resource("apps/v1", kind, name, spec=spec | ({"replicas": count} if count > 1 else {}))


def on(pool):
    return {"nodeSelector": {"pool": pool}}


@pytest.fixture(scope="module")
def dump(cluster, images, tmp_path_factory):
    for name in "t4", "l4", "h100":
        cluster.add_node(name, gfd_labels(name) | {"pool": name}, gpus=8)
    reserved = [{"key": "reserved", "effect": "NoSchedule"}]
    cluster.add_node("old", gfd_labels("a100", "535.183.01"), gpus=8, taints=reserved)
    cluster.kubectl("cordon", "l4")
    pinned = {"nodeSelector": {"nvidia.com/cuda.driver-version.major": "580"}}
    cluster.create(
        owner("Deployment", "serve", images["from-80"], 2, **on("h100")),
        owner("Deployment", "anywhere", images["from-80"], 2),
        owner("DaemonSet", "agent", images["everywhere"]),
        owner("Job", "compat", images["compat"], **on("l4")),
        owner("Job", "pinned", images["everywhere"], **pinned),
        owner("Job", "doomed", images["hopper"], **on("t4")),
        owner("Job", "gaps", images["gaps"], **on("t4")),
        owner("Job", "gone", images["missing"]),
        owner("Job", "shell", images["no-code"], **on("h100")),
        resource("v1", "Pod", "web", spec={"containers": [container(images["missing"], gpus=0)]}),
    )
    wait_until(lambda: len(cluster.get("pods")["items"]) == 14, "the pods")
    path = tmp_path_factory.mktemp("audit") / "cluster.json"
    path.write_text(cluster.kubectl("get", "pods,nodes", "-A", "-o", "json"))
    cluster.remove_pods()
    cluster.kubectl("delete", "nodes", "--all")
    return path


def outlooks(dump, *flags):
    rows = json_lines(cli("audit", dump, "--json", *flags).stdout)
    return {row["owner"]: row.get("supposed", row["now"])["outlook"] for row in rows}


NOW = {
    "Job/doomed": "runs_nowhere",
    "Deployment/anywhere": "at_risk",
    "Job/gone": "unreadable",
    "Job/gaps": "unknown",
    "DaemonSet/agent": "runs",
    "Deployment/serve": "runs",
    "Job/compat": "runs",
    "Job/pinned": "runs",
    "Job/shell": "no_gpu_code",
}


def test_each_owner_is_a_row_with_the_worst_first(dump):
    assert list(outlooks(dump).items()) == list(NOW.items())
    done = cli("audit", "-", input=dump.read_text())
    assert done.returncode == 1
    for said in "AT RISK on 1 of 3 nodes", "Deployment/anywhere on t4:", "fix: ", "missing:1":
        assert said in done.stdout
    rows = {row["owner"]: row for row in json_lines(cli("audit", dump, "--json").stdout)}
    agent = rows["DaemonSet/agent"]
    assert (agent["pods"], agent["now"]["counts"]["admitted"]) == (3, 3)


def test_another_driver_is_supposed_on_every_node_or_on_some(dump):
    broken = dict.fromkeys(["Deployment/serve", "Deployment/anywhere", "Job/gaps"], "runs_nowhere")
    changes = broken | {"DaemonSet/agent": "runs_nowhere", "Job/pinned": "no_node"}
    assert outlooks(dump, "--driver", "570.86.15") == NOW | changes
    changes = {"Deployment/serve": "runs_nowhere", "DaemonSet/agent": "at_risk"}
    assert outlooks(dump, "--driver", "12.8", "--on", "pool=h100") == NOW | changes
    assert "3 worse than now" in cli("audit", dump, "--driver=570", "--on=pool=h100").stdout


def test_the_loss_of_a_pool_is_supposed(dump):
    changes = {"Deployment/serve": "no_node", "Job/shell": "no_node"}
    assert outlooks(dump, "--without", "pool=h100") == NOW | changes
    assert outlooks(dump, "--without", "pool=t4")["Deployment/anywhere"] == "runs"
    assert "no node has the label pool=h200" in error_of("audit", dump, "--without", "pool=h200")


def test_a_site_file_stands_for_pools_at_zero(images, tmp_path):
    spec = {"containers": [container(images["from-80"])], "nodeSelector": {"pool": "new"}}
    pods = object_list(tmp_path / "pods.json", resource("v1", "Pod", "waits", spec=spec))
    assert "no Node with a GPU" in error_of("audit", pods)
    kinds = kind("old", "t4"), kind("new", "b200", labels={"pool": "new"})
    site = site_file(tmp_path / "site.yaml", *kinds)
    assert cli("audit", pods, "--site", site).returncode == 0
    assert outlooks(pods, "--site", site, "--driver", "570") == {"Pod/waits": "runs_nowhere"}


def listed_pod(name, image, owner=None, phase="Running", **spec):
    pod = resource("v1", "Pod", name, spec={"containers": [container(image)], **spec})
    owners = [{"kind": "RayCluster", "name": owner}] if owner else []
    pod["metadata"] |= {"uid": name, "ownerReferences": owners}
    return pod | {"status": {"phase": phase}}


def test_pods_that_differ_within_an_owner_or_from_their_rules(images, tmp_path):
    image = images["from-80"]
    taints = [{"key": "later", "effect": "NoSchedule"}]
    for_cpus = listed_pod("cpu", image, **on("cpu"))
    for_cpus["spec"]["containers"] = [container(image, gpus=0, NVIDIA_VISIBLE_DEVICES="all")]
    dump = object_list(
        tmp_path / "cluster.json",
        node("h100", gfd_labels("h100") | {"pool": "h", "group": "g"}),
        node("l4", gfd_labels("l4") | {"pool": "l"}),
        node("a100", gfd_labels("a100") | {"pool": "a"}, taints=taints),
        *(listed_pod(pool, image, "ray", **on(pool)) for pool in "hl"),
        listed_pod("stays", image, nodeName="a100", **on("a")),
        listed_pod("done", image, phase="Succeeded", **on("gone")),
        for_cpus,
    )
    now = {"Pod/stays": "runs", "RayCluster/ray": "runs", "Pod/done": "no_node"}
    assert list(outlooks(dump).items()) == list(now.items()) and cli("audit", dump).returncode == 0
    site = site_file(tmp_path / "site.yaml", kind("hopper", "h100-sxm", labels={"pool": "h"}))
    assert outlooks(dump, "--site", site, "--without", "group=g")["RayCluster/ray"] == "no_node"
