"""Builds the Dockerfile with buildah, on a base image made with debootstrap, and runs it."""

import json
import os
import shutil
from pathlib import Path

from harness import ROOT, json_lines
from images import apptainer_image, oci_image
from registries import running_registry
from shipping import EVERYWHERE, tar
from tools import full_only, make_cubin, run

ADMIT_THROUGH_THE_DAEMON = """
set -e
launchgated --profile h100-sxm --metrics-listen off >&2 &
trap 'kill $!' EXIT
until launchgate health >&2; do kill -0 $!; sleep 0.2; done
launchgate admit /input/k.cubin --grid 1 --block 128 --json
launchgate admit /input/k.cubin --grid 1 --block 2048 --json || test $? = 1
"""


@full_only
def test_the_image_gives_verdicts_as_a_user_other_than_root(tmp_path, tmp_path_factory):
    storage = [f"--root={tmp_path}/storage", f"--runroot={tmp_path}/run", "--storage-driver=vfs"]

    def buildah(*args):
        return run("buildah", *storage, *args, timeout=3600).strip()

    base = tmp_path / "base"
    run("debootstrap", "--variant=minbase", "bookworm", base, timeout=900)
    for download in base.glob("var/cache/apt/archives/*.deb"):
        download.unlink()
    # A site's own certificate authorities, which a mirror of conda-forge may need.
    authorities = "usr/local/share/ca-certificates"
    shutil.copytree(f"/{authorities}", base / authorities, dirs_exist_ok=True)
    container = buildah("from", "scratch")
    buildah("add", container, base, "/")
    if "LANG" in os.environ:  # It is part of ccache's key.
        buildah("config", f"--env=LANG={os.environ['LANG']}", container)
    buildah("commit", "--rm", container, "base")

    # The build borrows this machine's micromamba and compiler cache.
    cache = Path(run("ccache", "--get-config", "cache_dir").strip())
    cache.mkdir(parents=True, exist_ok=True)
    conda = run("bash", "-c", ". scripts/env.sh && conda_tool", cwd=ROOT).strip()
    buildah(
        *("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=base"),
        f"--volume={conda}:/usr/sbin/{Path(conda).name}:ro",
        f"--volume={cache}:/root/.cache/ccache",
        *("--tag=launchgate", ROOT),
    )

    config = json.loads(buildah("inspect", "--type=image", "launchgate"))["OCIv1"]["config"]
    assert "NVIDIA_VISIBLE_DEVICES=all" in config["Env"]
    assert config["Cmd"] == ["launchgated"]
    inputs = tmp_path / "input"
    inputs.mkdir(0o755)
    make_cubin(inputs / "k.cubin")
    container = buildah("from", "--pull-never", "launchgate")
    inside = ["run", "--isolation=chroot", f"--volume={inputs}:/input:ro", container, "sh", "-c"]
    assert buildah(*inside, "id -u") == "65532"
    assert buildah(*inside, "find /usr /opt -name 'ptxas*' -o -name 'libcuda*'") == ""
    verdicts = json_lines(buildah(*inside, ADMIT_THROUGH_THE_DAEMON))
    assert [verdict["decision"] for verdict in verdicts] == ["DECISION_ADMIT", "DECISION_REJECT"]
    with running_registry(tmp_path_factory.mktemp("registry")) as registry:
        job = registry.push(
            "job:1", oci_image(tar({"job.sif": apptainer_image({"a.so": EVERYWHERE})}))
        )
        assert "ADMIT" in buildah(*inside, f"launchgate check {job} --profile t4")
    assert ".layer" in buildah(*inside, "ls /var/cache/launchgate")
    print(buildah("images"), buildah(*inside, "du -sm /usr/local"), sep="\n")
