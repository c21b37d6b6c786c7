"""Images by reference, through skopeo from a real registry on loopback."""

import json
import socket

import pytest
import yaml

from harness import check, cli, error_of
from images import oci_image
from shipping import EVERYWHERE, FROM_80, tar, write
from tools import free_ports, run, server


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """Its address. It has job:old, for sm_80 and later, and job:new, in which that is replaced."""
    folder = tmp_path_factory.mktemp("registry")
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    storage = {"filesystem": {"rootdirectory": str(folder / "data")}}
    settings = {"version": 0.1, "http": {"addr": address}, "storage": storage}
    (folder / "config.yml").write_text(yaml.dump(settings))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with server(["docker-registry", "serve", folder / "config.yml"], folder / "log", listens):
        old, new = tar({"opt/ops.so": FROM_80}), tar({"opt/ops.so": EVERYWHERE})
        for tag, layers, form in ("old", [old], "v2s2"), ("new", [old, new], "oci"):
            layout = write(folder / tag, oci_image(*layers))
            push = ["copy", "--dest-tls-verify=false", f"--format={form}", f"oci:{layout}"]
            run("skopeo", "--insecure-policy", *push, f"docker://{address}/job:{tag}")
        yield address


def test_an_image_is_fetched_by_tag_or_digest_and_nothing_is_left(registry, tmp_path):
    old = f"docker://{registry}/job:old"
    status, report = check(old, "--profile", "t4", env={"TMPDIR": tmp_path})
    assert (status, report["parts"][0]["path"]) == (1, f"{old}/opt/ops.so")
    digest = json.loads(run("skopeo", "inspect", "--tls-verify=false", old))["Digest"]
    assert check(f"{registry}/job:new@{digest}", "--profile", "t4")[0] == 1
    assert cli("admit", f"{registry}/job:new", "--profile", "t4").returncode == 0
    missing = error_of("check", f"{registry}/job:missing", env={"TMPDIR": tmp_path})
    assert "manifest unknown" in missing and not list(tmp_path.iterdir())
    assert "needs skopeo" in error_of("check", old, env={"PATH": tmp_path})


@pytest.mark.parametrize("transport", ["dir", "oci", "oci-archive", "docker-archive"])
def test_what_skopeo_writes_is_read_with_its_layers_applied(registry, tmp_path, transport):
    pull = ["copy", "--src-tls-verify=false", f"docker://{registry}/job:new"]
    run("skopeo", "--insecure-policy", *pull, f"{transport}:{tmp_path}/image")
    status, report = check(tmp_path / "image", "--profile", "t4")
    assert (status, [part["path"] for part in report["parts"]]) == (
        0,
        [f"{tmp_path}/image/opt/ops.so"],
    )


def test_each_pod_of_a_manifest_is_placed_by_its_own_image(registry, tmp_path):
    def pod(tag, gpus):
        container = {
            "image": f"{registry}/job:{tag}",
            "resources": {"limits": {"nvidia.com/gpu": gpus}},
        }
        return {
            "kind": "Pod",
            "spec": {"containers": [container, {"image": f"{registry}/logger:1"}]},
        }

    (tmp_path / "pods.yaml").write_text(
        yaml.dump_all([pod("old", 1), pod("new", 1), pod("none", 0)])
    )
    done = cli("place", "--manifest", tmp_path / "pods.yaml", "--pool", "t4,l4")
    assert done.returncode == 0, done.stderr
    old, new, none = (
        json.dumps(each["spec"].get("affinity")) for each in yaml.safe_load_all(done.stdout)
    )
    assert ('"75"' in old, '"89"' in old, '"75"' in new, none) == (False, True, True, "null")
    assert cli("place", "--manifest", tmp_path / "pods.yaml", "--pool", "t4").returncode == 1
