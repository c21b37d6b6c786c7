"""Makes site files, Nodes and pods, and reads the affinities that `launchgate place` prints."""

import json

import yaml

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
ARCH = "kubernetes.io/arch"
GPU = "nvidia.com/gpu"
# GPU Feature Discovery's product, and the compute capability.
PRODUCTS = {
    "t4": ("Tesla-T4", 75),
    "a100": ("NVIDIA-A100-SXM4-80GB", 80),
    "a40": ("NVIDIA-A40", 86),
    "l4": ("NVIDIA-L4", 89),
    "h100": ("NVIDIA-H100-80GB-HBM3", 90),
    "gh200": ("NVIDIA-GH200-480GB", 90),
}


def site_file(path, *kinds):
    path.write_text(yaml.dump({"launchgate_site_version": 1, "kinds": list(kinds)}))
    return path


def kind(name, profile, driver="580", **more):
    return {"name": name, "profile": profile, "driver": driver, **more}


def gfd_labels(model, driver="580.65.06"):
    """What GPU Feature Discovery and the kubelet write."""
    product, capability = PRODUCTS[model]
    labels = {
        "gpu.product": product,
        "gpu.compute.major": capability // 10,
        "gpu.compute.minor": capability % 10,
        "cuda.driver-version.major": driver.partition(".")[0],
        "cuda.driver-version.full": driver,
    }
    arch = {ARCH: "arm64" if model == "gh200" else "amd64"}
    return {f"nvidia.com/{key}": str(value) for key, value in labels.items()} | arch


def daemon_labels(capability, cuda, arch="amd64", **more):
    labels = dict.fromkeys(["min-compute-capability", "max-compute-capability"], str(capability))
    labels |= {"driver-cuda-version": cuda, "ready": "true", "fingerprint": "new"} | more
    return {f"launchgate.io/{key}": value for key, value in labels.items()} | {ARCH: arch}


def node(name, labels, gpus=1, **spec):
    metadata = {"name": name, "labels": labels | {"kubernetes.io/hostname": name}}
    status = {"allocatable": {GPU: str(gpus)}}
    return {"kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def object_list(path, *items):
    path.write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))
    return path


def container(image="job", name="job", gpus=1, **env):
    variables = [
        {"name": key, "value" if isinstance(value, str) else "valueFrom": value}
        for key, value in env.items()
    ]
    return {"name": name, "image": image, "resources": {"limits": {GPU: gpus}}, "env": variables}


def printed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def affinity(done):
    """The node affinity of --affinity's output, or of a manifest that is one Pod."""
    document = yaml.safe_load(printed(done))
    return document.get("spec", document)["affinity"]["nodeAffinity"]


def required(node_affinity):
    return node_affinity[REQUIRED]["nodeSelectorTerms"]


def selects(terms, labels):
    def meets(need):
        return (labels.get(need["key"]) in need["values"]) == (need["operator"] == "In")

    return any(all(map(meets, term["matchExpressions"])) for term in terms)
