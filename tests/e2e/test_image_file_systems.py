"""Images that are one file system: SIF files, SquashFS files and folders."""

import gzip
import io
import random
import tarfile

import pytest

from harness import check, cli, decisions, error_of
from images import apptainer_image, cuda_base, digest_of, libcuda, link, sif, squashfs
from shipping import EVERYWHERE, FROM_80, kernel, tar, write

NEW_DRIVER = ["--profile", "l4", "--driver-cuda-version", "580.105"]


def unpacked(folder, files):
    tarfile.open(fileobj=io.BytesIO(tar(files))).extractall(folder, filter="fully_trusted")
    return folder


@pytest.mark.parametrize("compression", ["gzip", "lzo", "lz4", "xz", "zstd"])
def test_each_compression_is_read_and_nothing_is_written(tmp_path, compression):
    system = squashfs({"opt/ops.so": FROM_80, "etc/hostname": b"job\n"}, compression)
    for name, content in {"job.sqsh": system, "job.sif": sif((system, 1, 2))}.items():
        path = write(tmp_path / name, content)
        status, report = check(path, "--profile", "t4", env={"TMPDIR": tmp_path / "missing"})
        assert (status, [part["path"] for part in report["parts"]]) == (1, [f"{path}/opt/ops.so"])
        assert report["container_images"][0]["digest"] == digest_of(content)


def test_any_name_and_any_link_is_read(tmp_path):
    odd = ["#", "a b/c\\d", 'quote"', "line\nbreak", "größe"]
    files = {name: FROM_80 + name.encode() for name in odd} | {
        "a b/hard": (tarfile.LNKTYPE, "a b/c\\d"),
        "broken": link("one\ntwo three\nfour"),
        "empty": b"",
        "sparse": bytes(1 << 20),
    }
    assert len(check(write(tmp_path / "job", squashfs(files)))[1]["parts"]) == len(odd)


def test_an_image_in_a_folder_or_an_archive_counts(tmp_path):
    files = {"tool.so": EVERYWHERE, "job.sif": apptainer_image({"ops.so": FROM_80})}
    for path in write(tmp_path / "a", files), write(tmp_path / "b", gzip.compress(tar(files))):
        status, report = check(path, "--profile", "t4")
        assert status == 3 and "job.sif/ops.so" in report["devices"][0]["verdict"]["reason"]


def test_a_partition_that_is_not_read_is_named(tmp_path):
    system = squashfs({"ops.so": EVERYWHERE}), 1, 2
    done = cli("check", write(tmp_path / "overlay", sif(system, (bytes(99), 2, 4))), *NEW_DRIVER)
    assert done.returncode == 3 and "overlay" in done.stdout
    folder = write(tmp_path / "a", {"tool.so": EVERYWHERE, "job": sif((bytes(99), 5, 2))})
    done = cli("check", folder, *NEW_DRIVER)
    assert done.returncode == 3 and "encrypted" in done.stdout


def test_a_sif_file_names_its_processor(tmp_path):
    path = write(tmp_path / "job", apptainer_image({"k.ptx": kernel("k")}, architecture=b"04"))
    assert decisions(path, "--profile", "gh200") == ["ADMIT"]
    assert decisions(path, "--profile", "l4", "--processor", "x86_64") == ["REJECT"]


def test_a_damaged_file_system_is_an_error(tmp_path):
    system = squashfs(
        {"a.so": EVERYWHERE, "weights": bytes(random.Random(1).choices(b"abcd", k=1 << 20))}
    )
    middle = len(system) // 2
    flipped = system[:middle] + bytes([system[middle] ^ 1]) + system[middle + 1 :]
    for damaged in flipped, system[:middle], system[:96]:
        assert "SquashFS" in error_of("check", write(tmp_path / "job", damaged))
    assert "cut short" in error_of("check", write(tmp_path / "job", sif((system, 1, 2))[:-1]))


@pytest.mark.parametrize(
    "script, decision",
    [
        ('export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-"/usr/local/cuda/compat"}"', "REJECT"),
        (
            "CUDA=/usr/local/cuda; export A=1 LD_LIBRARY_PATH=$CUDA/compat:$LD_LIBRARY_PATH",
            "REJECT",
        ),
        ("A=x\n  export LD_LIBRARY_PATH=${A:+'/usr/local/cuda/compat':}\\\n/opt # why", "REJECT"),
        ("LD_LIBRARY_PATH=/usr/local/cuda/compat\nLD_LIBRARY_PATH=/opt", "ADMIT"),
        ("# export LD_LIBRARY_PATH=/usr/local/cuda/compat", "ADMIT"),
    ],
)
def test_apptainers_scripts_set_the_library_path(tmp_path, script, decision):
    base = 'if [ -z "$LD_LIBRARY_PATH" ]; then\n  LD_LIBRARY_PATH="/.singularity.d/libs"\nfi\n'
    files = cuda_base("575.57.08")[1] | {
        "ops.so": EVERYWHERE,
        ".singularity.d/env/10-docker2singularity.sh": b'export NVIDIA_REQUIRE_CUDA="cuda>=99.0"',
        ".singularity.d/env/90-environment.sh": script.encode(),
        ".singularity.d/env/99-base.sh": base.encode(),
    }
    for path in write(tmp_path / "job", apptainer_image(files)), unpacked(tmp_path / "box", files):
        assert decisions(path, *NEW_DRIVER) == [decision]


def test_enroot_enforces_the_conditions_of_etc_environment(tmp_path):
    env, files = cuda_base("595.45.04")
    files |= {"ops.so": EVERYWHERE, "etc/environment": "\n".join(env).encode()}
    flags = [write(tmp_path / "job", squashfs(files, "lzo")), "--driver-cuda-version", 580]
    assert decisions(*flags, "--profile", "l4,rtx-4090") == ["ADMIT", "REJECT"]
    assert decisions(*flags, "--profile", "rtx-4090", "--runtime", "apptainer") == ["ADMIT"]


def test_the_links_of_a_root_folder_stay_within_the_folder(tmp_path):
    outside = write(tmp_path / "outside", {"bad.so": FROM_80})
    files = cuda_base("595.45.04")[1] | {"ops.so": EVERYWHERE, "opt": link(str(outside))}
    root = unpacked(tmp_path / "root", files)
    flags = ["--profile", "t4", "--driver-cuda-version", 535]
    status, report = check(f"rootfs:{root}", *flags)
    assert (status, [part["path"] for part in report["parts"]]) == (0, [f"rootfs:{root}/ops.so"])
    assert "cannot list the folder" in error_of("check", f"rootfs:{root}/ops.so")


def test_a_root_folder_keeps_each_name_of_a_file(tmp_path):
    name = "libcuda.so.575.57.08"
    files = {
        f"a/{name}": libcuda("575.57.08"),
        "job/libcuda.so.1": link(name),
        "ops.so": EVERYWHERE,
    }
    unpacked(tmp_path / "job:1", files | {f"job/{name}": (tarfile.LNKTYPE, f"a/{name}")})
    done = cli(
        "check", "rootfs:./job:1", *NEW_DRIVER, "--env", "LD_LIBRARY_PATH=/job", cwd=tmp_path
    )
    assert done.returncode == 1 and "error 803" in done.stdout


def test_a_sandbox_within_a_folder_is_named(tmp_path):
    write(tmp_path, {"box/.singularity.d/env/01-base.sh": b"#", "box/ops.so": EVERYWHERE})
    assert f"{tmp_path}/box is an Apptainer sandbox" in check(tmp_path)[1]["notes"][0]
