"""An image's platforms and digests, in each layout that tools write."""

import gzip
import json

import pytest

from harness import check, cli, decisions, error_of
from images import Layout, blob_path, digest_of, docker_archive, multi_platform_image, oci_image
from placing import affinity, daemon_labels, required, selects
from shipping import AARCH64, EVERYWHERE, FROM_80, fatbin, kernel, shared_object, tar, write

AMD64 = [tar({"ops.so": EVERYWHERE})]


@pytest.fixture(scope="module")
def arm64():
    return [tar({"ops.so": shared_object(fatbin("k", "90"), machine=AARCH64)})]


def flat_index(**layers):
    layout = Layout()
    return layout.index(*layout.platforms(**layers))


def with_attestation(**layers):
    layout = Layout()
    unknown = layout.image([], "unknown", platform={"os": "unknown", "architecture": "unknown"})
    manifests = [unknown, *layout.platforms(**layers)]
    return layout.index(layout.blob("index.v1+json", {"manifests": manifests}))


def containerd_save(**layers):
    """Docker's containerd store writes manifest.json for one platform, and index.json for all."""
    layout = multi_platform_image(**layers)
    (index,) = json.loads(layout["index.json"])["manifests"]
    first = layout.document(layout.document(index)["manifests"][0])
    listed = {"Config": blob_path(first["config"]["digest"]), "RepoTags": ["job:1"]}
    listed["Layers"] = [blob_path(layer["digest"]) for layer in first["layers"]]
    return tar(layout | {"manifest.json": json.dumps([listed]).encode()})


def skopeo_folder(**layers):
    layout = Layout()
    manifests = layout.platforms(**layers)
    files = {path.rpartition("/")[2]: content for path, content in layout.items()}
    for name in (each["digest"][7:] for each in manifests):
        files[f"{name}.manifest.json"] = files.pop(name)
    return files | {
        "manifest.json": json.dumps({"schemaVersion": 2, "manifests": manifests}).encode()
    }


@pytest.mark.parametrize(
    "make", [multi_platform_image, flat_index, with_attestation, containerd_save, skopeo_folder]
)
def test_each_gpu_is_judged_by_its_hosts_platform(tmp_path, arm64, make):
    path = write(tmp_path / "image", make(amd64=AMD64, arm64=arm64))
    report = check(path, "--profile", "t4,gh200,gb200")[1]
    assert decisions(path, "--profile", "t4,gh200,gb200") == ["ADMIT", "ADMIT", "REJECT"]
    assert [(part["path"], part["processor"]) for part in report["parts"]] == [
        (f"{path}/ops.so", "x86_64"),
        (f"{path}/ops.so", "aarch64"),
    ]
    assert cli("place", path, "--pool", "gh200").returncode == 0
    assert cli("admit", path, "--profile", "t4,gh200").returncode == 0


def test_a_saved_workload_keeps_each_platform_and_the_digests(tmp_path, arm64):
    layout = multi_platform_image(arm64=arm64, amd64=AMD64)
    (index,) = json.loads(layout["index.json"])["manifests"]
    path, saved = write(tmp_path / "image", layout), tmp_path / "saved"
    assert index["digest"] in cli("check", path, "--profile", "t4", "--save", saved).stdout
    images = json.loads(saved.read_text())["workload"]["container_images"]
    assert [(each["processor"], each["index_digest"], each["digest"]) for each in images] == [
        (processor, index["digest"], listed["digest"])
        for processor, listed in zip(
            ["aarch64", "x86_64"], layout.document(index)["manifests"], strict=True
        )
    ]
    assert decisions(saved, "--profile", "gh200,t4") == ["ADMIT", "ADMIT"]
    for flags, processor in ([], "x86_64"), (["--processor", "aarch64"], "aarch64"):
        assert [part["processor"] for part in check(saved, *flags)[1]["parts"]] == [processor]
    for profile in "t4", "gh200":
        report = check(path, "--profile", profile, "--baseline", saved)[1]
        assert "regressions" not in report and "gains" not in report


def test_an_affinity_has_each_platforms_own_capabilities(tmp_path, arm64):
    path = write(tmp_path / "image", multi_platform_image(amd64=AMD64, arm64=arm64))
    terms = required(affinity(cli("place", path, "--pool", "h200", "--affinity")))
    taken = {
        (arch, capability)
        for arch in ("amd64", "arm64", "ppc64le")
        for capability in (90, 100)
        if selects(terms, daemon_labels(capability, "13.0", arch))
    }
    assert taken == {("amd64", 90), ("amd64", 100), ("arm64", 90)}


def test_platforms_may_share_a_layer(tmp_path):
    shared = [tar({"k.ptx": kernel("k")})]
    path = write(tmp_path / "image", multi_platform_image(amd64=shared, arm64=shared))
    assert decisions(path, "--profile", "t4,gh200") == ["ADMIT", "ADMIT"]
    path = write(tmp_path / "only amd64", multi_platform_image(amd64=shared))
    assert decisions(path, "--profile", "t4,gh200") == ["ADMIT", "REJECT"]


def test_a_platform_with_no_gpu_code_or_a_missing_layer_is_unknown(tmp_path, arm64):
    path = write(tmp_path / "cpu", multi_platform_image(amd64=AMD64, arm64=[tar({"a": b"text"})]))
    done = cli("check", path, "--profile", "t4,gh200")
    assert done.returncode == 3 and "the image for aarch64 has no GPU code" in done.stdout
    layout = multi_platform_image(amd64=AMD64, arm64=arm64)
    del layout[blob_path(digest_of(gzip.compress(arm64[0], mtime=0)))]
    assert decisions(write(tmp_path / "part", layout), "--profile", "t4,gh200") == [
        "ADMIT",
        "UNKNOWN",
    ]


@pytest.mark.parametrize("pack", [dict, tar])
def test_a_blob_that_is_not_its_digests_is_an_error(tmp_path, pack):
    layout = oci_image(tar({"ops.so": FROM_80}))
    other = oci_image(*AMD64, env=["A=b"])
    blobs = [[name for name in each if name.startswith("blobs")] for each in (layout, other)]
    for number, (name, replacement) in enumerate(zip(*blobs, strict=True)):
        path = write(tmp_path / str(number), pack(layout | {name: other[replacement]}))
        assert "another digest" in error_of("check", path, "--profile", "t4")


def test_a_layer_of_docker_save_is_held_to_its_config(tmp_path):
    whole = docker_archive(tar({"ops.so": EVERYWHERE, "note": b"first"}))
    path = write(tmp_path / "image", whole.replace(b"first", b"other"))
    assert "another digest" in error_of("check", path, "--profile", "t4")


@pytest.mark.parametrize("make", [oci_image, docker_archive])
def test_a_layer_needs_no_end_if_it_has_its_digest(tmp_path, make):
    layer = AMD64[0][: 512 + len(EVERYWHERE) + -len(EVERYWHERE) % 512]
    assert decisions(write(tmp_path / "image", make(layer)), "--profile", "t4") == ["ADMIT"]


def test_an_image_with_no_config_is_unknown(tmp_path):
    manifest = json.dumps([{"Config": "gone.json", "Layers": ["a/layer.tar"]}]).encode()
    path = write(tmp_path / "image", tar({"a/layer.tar": AMD64[0], "manifest.json": manifest}))
    done = cli("check", path, "--profile", "t4")
    assert done.returncode == 3 and "its config is missing" in done.stdout


def test_no_gpu_code_is_a_result_that_an_error_is_not(tmp_path):
    layout = oci_image(tar({"logger": b"text"}))
    path = write(tmp_path / "image", layout)
    status, report = check(path, "--profile", "t4")
    assert (status, report["no_gpu_code"], "decision" in report) == (2, True, False)
    (manifest,) = json.loads(layout["index.json"])["manifests"]
    assert report["container_images"][0]["digest"] == manifest["digest"]
    assert "no GPU code" in error_of("check", path)
    assert "No such file" in error_of("check", tmp_path / "missing", "--json")
    with_code = write(tmp_path / "ops.so", EVERYWHERE)
    assert "--baseline" in error_of("check", with_code, "--baseline", path, "--json")


def test_a_platform_that_is_gone_is_a_regression(tmp_path, arm64):
    old = write(tmp_path / "old", multi_platform_image(amd64=AMD64, arm64=arm64))
    flags = [write(tmp_path / "new", oci_image(*AMD64)), "--baseline", old, "--profile", "t4"]
    assert [each["on"] for each in check(*flags)[1]["regressions"]] == [["aarch64"]]
    assert check(*flags, "--only-named")[0] == check(*flags, "--accept", "aarch64")[0] == 0


def test_an_image_whose_manifest_is_damaged_is_an_error(tmp_path):
    damaged = docker_archive(*AMD64).replace(b'"Layers"', b'"Layerz"')
    layout = oci_image(*AMD64)
    blobs = {path: content for path, content in layout.items() if path.startswith("blobs")}
    for name, content in {"saved": damaged, "blobs only": blobs}.items():
        assert "missing or damaged" in error_of("check", write(tmp_path / name, content))


def test_other_files_in_a_layouts_folder_are_judged(tmp_path):
    path = write(tmp_path / "image", oci_image(*AMD64) | {"more/ops.so": FROM_80})
    assert decisions(path, "--profile", "t4") == ["UNKNOWN"]


def test_a_programs_own_manifest_json_is_no_image(tmp_path):
    write(
        tmp_path, {"manifest.json": b'{"schemaVersion": "1.0", "layers": [{}]}', "a.so": EVERYWHERE}
    )
    assert decisions(tmp_path, "--profile", "t4") == ["ADMIT"]


def test_two_tags_may_share_a_manifest(tmp_path, arm64):
    layout = Layout()
    platforms = layout.platforms(amd64=AMD64, arm64=arm64)
    alone = {key: value for key, value in platforms[0].items() if key != "platform"}
    layout.index(alone, layout.blob("index.v1+json", {"manifests": platforms}))
    assert decisions(write(tmp_path / "image", layout), "--profile", "t4") == ["ADMIT"]


def test_each_entry_with_no_platform_is_judged(tmp_path):
    layout = Layout()
    manifests = [layout.image(AMD64), layout.image([tar({"ops.so": FROM_80})])]
    layout.index(layout.blob("index.v1+json", {"manifests": manifests}))
    assert decisions(write(tmp_path / "image", layout), "--profile", "t4", "--strict") == ["REJECT"]


def test_a_layer_of_another_kind_makes_the_image_unknown(tmp_path):
    layout = Layout()
    manifest = layout.document(layout.image(AMD64))
    manifest["layers"].append(layout.blob("layer.v1.erofs", b"files"))
    layout.index(layout.blob("manifest.v1+json", manifest))
    assert decisions(write(tmp_path / "image", layout), "--profile", "t4") == ["UNKNOWN"]


def test_stray_data_in_a_sound_image_does_no_harm(tmp_path):
    stray = {"segment.apk": gzip.compress(tar({"a": b"text"})[:1024]), "words": b"hsqs" * 99}
    assert decisions(
        write(tmp_path / "image", oci_image(*AMD64, tar(stray))), "--profile", "t4"
    ) == ["ADMIT"]
