"""The chart's values files for clusters with no RuntimeClass, on a real API server."""

import pytest

from cluster import resource
from harness import wait_until
from tools import CHART, render, run

DAEMONS = "app.kubernetes.io/name=launchgate"
OPERATOR_LABELS = {"nvidia.com/gpu.present": "true"}
DRA_API, DRA_DRIVER = "resource.k8s.io/v1", "gpu.nvidia.com"


@pytest.fixture(scope="module", autouse=True)
def no_runtime_class(cluster):
    cluster.kubectl("delete", "runtimeclass", "--all")
    yield
    cluster.add_runtime_class()


class Release:
    """The chart in a namespace of its own."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        cluster.add_namespace(namespace, "privileged")

    def install(self, *options):
        helm = ["helm", *self.cluster.flags, "-n", self.namespace]
        run(*helm, "upgrade", "--install", "launchgate", CHART, *options)

    def get(self, *args):
        return self.cluster.get("-n", self.namespace, *args)

    def create(self, *objects):
        self.cluster.create(*objects, flags=["-n", self.namespace])

    def pod_on(self, node):
        """The DaemonSet's only pod, which the scheduler must have bound to this node."""

        def bound():
            pods = self.get("pods", "-l", DAEMONS)["items"]
            return all("nodeName" in pod["spec"] for pod in pods) and pods

        (pod,) = wait_until(bound, "the daemon's pod to be bound")
        assert pod["spec"]["nodeName"] == node
        return pod


@pytest.fixture
def release(nodes, request):
    made = Release(nodes, request.node.name.replace("_", "-")[:63].rstrip("-"))
    nodes.add_node("without-gpus", {}, gpus=0)
    yield made
    # With no kubelet or garbage collector, nothing else would end the pods.
    for kind in ("daemonsets", "pods"):
        nodes.kubectl("delete", kind, "--all", "--force", "-n", made.namespace)


def add_gpu_node(cluster, labels, gpus=2):
    cluster.add_node("with-gpus", labels, gpus)
    cluster.kubectl("taint", "node", "with-gpus", "nvidia.com/gpu=present:NoSchedule")


def environment(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def assert_unprivileged(container):
    (default,) = render()["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    assert container["securityContext"] == default["securityContext"]
    assert not container["securityContext"]["allowPrivilegeEscalation"]


def test_the_default_pod_is_refused(release):
    release.install()
    spec = release.get("daemonset", "launchgate")["spec"]["template"]["spec"]
    with pytest.raises(AssertionError, match='RuntimeClass "nvidia" not found'):
        release.create(resource("v1", "Pod", "daemon", spec=spec))


def test_nri_asks_for_the_management_device(nodes, release):
    add_gpu_node(nodes, OPERATOR_LABELS)
    release.install("-f", CHART / "values-nri.yaml", "--set", "podAnnotations.team=infra")

    pod = release.pod_on("with-gpus")
    (daemon,) = pod["spec"]["containers"]
    assert pod["metadata"]["annotations"] == {
        f"nvidia.cdi.k8s.io/container.{daemon['name']}": "management.nvidia.com/gpu=all",
        "team": "infra",
    }
    assert environment(daemon)["NVIDIA_VISIBLE_DEVICES"] == "void"
    assert_unprivileged(daemon)


@pytest.fixture
def dra_gpus(nodes):
    """A node with two GPUs, which only DRA offers."""
    add_gpu_node(nodes, OPERATOR_LABELS, gpus=0)
    names = ["gpu-0", "gpu-1"]
    pool = {"name": "with-gpus", "generation": 1, "resourceSliceCount": 1}
    devices = [{"name": name} for name in names]
    spec = {"driver": DRA_DRIVER, "nodeName": "with-gpus", "pool": pool, "devices": devices}
    nodes.kubectl("delete", "deviceclass", DRA_DRIVER, "--ignore-not-found")
    nodes.create(
        resource(DRA_API, "DeviceClass", DRA_DRIVER, spec={}),
        resource(DRA_API, "ResourceSlice", "with-gpus", spec=spec),
    )
    yield names
    nodes.kubectl("delete", f"deviceclass/{DRA_DRIVER}", "resourceslice/with-gpus")


def test_dra_claims_every_gpu_and_takes_none(nodes, release, dra_gpus):
    def allocated(pod):
        (status,) = pod["status"]["resourceClaimStatuses"]
        claim = release.get("resourceclaim", status["resourceClaimName"])
        return claim["status"]["allocation"]["devices"]["results"]

    def give_a_job_a_gpu(name):
        spec = {
            "containers": [{"name": "job", "image": "job"}],
            "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}],
            "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
        }
        release.create(resource("v1", "Pod", name, spec=spec))
        wait_until(lambda: "nodeName" in release.get("pod", name)["spec"], f"a GPU for {name}")
        (result,) = allocated(release.get("pod", name))
        return result["device"]

    claim = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": DRA_DRIVER}}]}}
    release.create(resource(DRA_API, "ResourceClaimTemplate", "one-gpu", spec={"spec": claim}))
    taken_before = give_a_job_a_gpu("before")

    values, label = ["-f", CHART / "values-dra.yaml"], "resource.kubernetes.io/admin-access"
    with pytest.raises(AssertionError, match=label):
        release.install(*values)
    nodes.kubectl("label", "namespace", release.namespace, f"{label}=true")
    release.install(*values)

    pod = release.pod_on("with-gpus")
    results = allocated(pod)
    assert sorted(result["device"] for result in results) == dra_gpus
    assert all(result["adminAccess"] for result in results)
    (daemon,) = pod["spec"]["containers"]
    assert daemon["resources"]["claims"] == [{"name": pod["spec"]["resourceClaims"][0]["name"]}]
    assert set(daemon["resources"]["limits"]) == {"cpu", "memory"}
    assert_unprivileged(daemon)
    assert sorted([taken_before, give_a_job_a_gpu("after")]) == dra_gpus

    release.install(*values, "--set", "gpuAccess.deviceClassName=mig.nvidia.com")
    spec = release.get("daemonset", "launchgate")["spec"]["template"]["spec"]
    name = spec["resourceClaims"][0]["resourceClaimTemplateName"]
    (request,) = release.get("resourceclaimtemplate", name)["spec"]["spec"]["devices"]["requests"]
    assert request["exactly"]["deviceClassName"] == "mig.nvidia.com"


def test_gke_mounts_the_driver_in_a_privileged_container(nodes, release):
    add_gpu_node(nodes, {"cloud.google.com/gke-accelerator": "nvidia-l4"})
    release.install("-f", CHART / "values-gke.yaml")

    spec = release.pod_on("with-gpus")["spec"]
    (daemon,) = spec["containers"]
    paths = {volume["name"]: volume["hostPath"]["path"] for volume in spec["volumes"]}
    mounts = {paths[mount["name"]]: mount for mount in daemon["volumeMounts"]}
    driver = mounts["/home/kubernetes/bin/nvidia"]
    assert driver["readOnly"]
    assert environment(daemon)["LD_LIBRARY_PATH"] == f"{driver['mountPath']}/lib64"
    assert daemon["securityContext"] == {"privileged": True, "readOnlyRootFilesystem": True}
    assert spec["securityContext"]["runAsNonRoot"]
    assert set(daemon["resources"]["limits"]) == {"cpu", "memory"}
    assert "privileged" not in spec["initContainers"][0]["securityContext"]
