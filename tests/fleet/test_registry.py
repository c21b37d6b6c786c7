"""Images by reference, through skopeo from a real registry on loopback."""

import gzip
import json
import signal
import subprocess

import pytest
import yaml

from certificates import Authority
from harness import (
    BIN,
    PATIENCE,
    alive,
    check,
    children,
    cli,
    decisions,
    environment,
    error_of,
    wait_until,
)
from images import digest_of, multi_platform_image, oci_image
from registries import running_registry, running_relay
from shipping import AARCH64, EVERYWHERE, FROM_80, fatbin, shared_object, tar, write
from tools import run

OLD, NEW = tar({"opt/ops.so": FROM_80}), tar({"opt/ops.so": EVERYWHERE})
OLD_BLOB, NEW_BLOB = (digest_of(gzip.compress(layer, mtime=0)) for layer in (OLD, NEW))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Has job:old, for sm_80 and later, job:new, in which that is replaced, and job:both."""
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        running.push("job:old", oci_image(OLD), "--format=v2s2")
        running.push("job:new", oci_image(OLD, NEW))
        arm = tar({"opt/ops.so": shared_object(fatbin("k", "90"), machine=AARCH64)})
        running.push("job:both", multi_platform_image(arm64=[arm], amd64=[NEW]))
        yield running


@pytest.fixture
def registry(store):
    return store.address


@pytest.fixture
def relay(store):
    with running_relay(store) as running:
        yield running


def fetched_layers(relay):
    """Those since the last call."""
    digests = [path.rpartition("/")[2] for path in relay.paths]
    relay.paths.clear()
    return [digest for digest in digests if digest in (OLD_BLOB, NEW_BLOB)]


def test_an_image_is_fetched_by_tag_or_digest_and_nothing_is_left(registry, tmp_path):
    old = f"docker://{registry}/job:old"
    status, report = check(old, "--profile", "t4", env={"TMPDIR": tmp_path})
    assert (status, report["parts"][0]["path"]) == (1, f"{old}/opt/ops.so")
    digest = json.loads(run("skopeo", "inspect", "--tls-verify=false", old))["Digest"]
    assert report["container_images"][0]["digest"] == digest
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


@pytest.mark.parametrize("transport", ["docker", "dir", "oci", "oci-archive"])
def test_each_gpu_takes_its_hosts_platform(registry, tmp_path, transport):
    image = f"docker://{registry}/job:both"
    digest = digest_of(run("skopeo", "inspect", "--raw", "--tls-verify=false", image).encode())
    if transport != "docker":
        pull = ["copy", "--all", "--src-tls-verify=false", image]
        run("skopeo", "--insecure-policy", *pull, f"{transport}:{tmp_path}/image")
        image = tmp_path / "image"
    assert decisions(image, "--profile", "t4,gh200") == ["ADMIT", "ADMIT"]
    assert cli("place", image, "--pool", "gh200").returncode == 0
    assert check(image, "--profile", "t4")[1]["container_images"][0]["index_digest"] == digest


def test_no_cached_layer_and_no_other_platform_is_fetched(relay, tmp_path):
    cached = ["--profile", "t4", "--cache-dir", tmp_path]
    for tag, fetched in ("old", [OLD_BLOB]), ("new", [NEW_BLOB]), ("new", []):
        answer = check(f"{relay.address}/job:{tag}", *cached)
        assert fetched_layers(relay) == fetched
        assert answer == check(f"{relay.address}/job:{tag}", *cached, "--no-cache")
        assert OLD_BLOB in fetched_layers(relay)
    assert check(f"{relay.address}/job:both", "--profile", "gh200", "--no-cache")[0] == 0
    assert fetched_layers(relay) == []


@pytest.mark.parametrize("fault", ["flip", "cut", "grow"])
def test_a_blob_that_arrives_damaged_is_an_error_and_is_not_cached(relay, tmp_path, fault):
    relay.faults[OLD_BLOB] = fault
    assert f"the layer {OLD_BLOB}" in error_of(
        "check", f"{relay.address}/job:old", "--cache-dir", tmp_path
    )
    assert not list(tmp_path.iterdir())


def test_a_pull_has_a_size_limit_and_a_deadline(relay, tmp_path):
    command = ["check", f"{relay.address}/job:new", "--cache-dir", tmp_path]
    assert "over the limit of 1.0 KiB" in error_of(*command, "--max-pull-bytes", "1KiB")
    assert fetched_layers(relay) == []
    relay.faults[NEW_BLOB] = "stall"
    assert "time limit" in error_of(*command, "--pull-timeout", 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_pull_that_is_stopped_leaves_nothing_behind(relay, tmp_path, number):
    relay.faults[NEW_BLOB] = "stall"
    (tmp_path / "temporary").mkdir()
    command = [
        BIN / "launchgate",
        "check",
        f"{relay.address}/job:new",
        "--cache-dir",
        tmp_path / "cache",
    ]
    process = subprocess.Popen(command, env=environment({"TMPDIR": tmp_path / "temporary"}))
    try:
        assert relay.stalled.wait(PATIENCE)
        (skopeo,) = children(process.pid)
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
    finally:
        process.kill()
    wait_until(lambda: not alive(skopeo), "skopeo to end")
    assert not list((tmp_path / "temporary").iterdir())
    # The layer that had arrived is kept.
    assert len(list((tmp_path / "cache").iterdir())) == (number != signal.SIGKILL)


def test_a_registry_with_tls_and_a_login(tmp_path):
    with running_registry(tmp_path, secured=True) as secured:
        command = ["check", secured.push("job:1", oci_image(NEW)), "--profile", "t4"]
        login = ["--authfile", secured.auth_file("secret")]
        trust = ["--registry-ca", secured.authority.ca]
        assert cli(*command, *login, *trust).returncode == 0
        folder = write(tmp_path / "certificates", {"ca.crt": secured.authority.ca.read_bytes()})
        assert cli(*command, *login, "--registry-ca", folder).returncode == 0
        # The layer is in the cache by now, and that gives no access.
        assert "authentication required" in error_of(*command, *trust)
        assert "authentication required" in error_of(
            *command, *trust, "--authfile", secured.auth_file("wrong")
        )
        other = Authority(tmp_path, "other").ca
        assert "unknown authority" in error_of(*command, *login, "--registry-ca", other)
        assert "cannot open" in error_of(*command, "--authfile", tmp_path / "missing")


def test_an_image_in_the_local_store_of_podman_or_buildah(registry, tmp_path):
    stored = f"containers-storage:[vfs@{tmp_path}/root+{tmp_path}/run]localhost/job:1"
    run(
        "skopeo",
        "--insecure-policy",
        "copy",
        "--src-tls-verify=false",
        f"docker://{registry}/job:new",
        stored,
    )
    assert decisions(stored, "--profile", "t4", "--no-cache") == ["ADMIT"]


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
