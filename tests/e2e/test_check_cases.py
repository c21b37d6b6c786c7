"""Commands on files that nvcc built, each with the exit status and the words that are right."""

import gzip
import re
import shlex
import shutil
import tarfile

import pytest

from harness import cli
from images import docker_archive, oci_image
from shipping import EVERYWHERE, FROM_80, SHIPPED, tar, write, zipped

# The command, its exit status, what it must say, and after a "!" what it must not.
CASES = [
    ("check default_program --profile a100-80gb,h100-sxm,b200", 0, "JIT"),
    ("admit default_program --profile h100-sxm", 0, "JIT"),
    ("check hopper_program --profile h100-sxm", 0, "!JIT"),
    ("check hopper_program --profile t4", 1, "no code for sm_75, only for sm_90"),
    ("check libonly_90a.so --profile a100-80gb", 1, "fp8_gemm"),
    (
        "admit libonly_90a.so --kernel fp8_gemm --grid 1 --block 32 --profile a100-80gb",
        1,
        "NO_IMAGE",
        "!KERNEL_NOT_FOUND",
    ),
    ("check libgap.so --profile t4", 3, "rmsnorm"),
    ("check libgap.so --profile t4 --strict", 1, "rmsnorm"),
    ("check libgap.so --profile h100-sxm", 0, "fp4_gemm"),
    ("check libgap.so --profile h100-sxm --strict", 1, "fp4_gemm"),
    ("check dropped_program --profile h100-sxm", 3, "no kernel"),
    ("check relocatable.o --profile a100-80gb", 0, "device link"),
    ("check libops.a --profile h100-sxm", 0),
    ("check libops.a --profile t4", 3, "rmsnorm"),
    ("check libstub.so --profile a10", 3, "gemm", "stub", "code=sm_86"),
    (
        "admit libtwins.so --kernel work --grid 1 --block 1024 --profile h100-sxm",
        1,
        "128",
        "2 kernels",
    ),
    ("admit libtwins.so --kernel work --grid 1 --block 128 --profile h100-sxm", 0, "2 kernels"),
    ("check libtwins.so --block 1024 --profile h100-sxm", 1, "128"),
    ("check libeverywhere.so --profile l4 --driver-cuda-version 550.54", 1, "580"),
    ("check libeverywhere.so --profile l4", 0, "580"),
    ("check libgap.so", 0, "sm_75", "sm_100a", "580"),
    ("check ops.whl --profile h100-sxm", 0),
    ("admit ops.whl --profile h100-sxm", 0),
    ("check ops.whl --profile t4", 1, r"_C\.so"),
    ("check cut.whl --profile h100-sxm", 2, r"cut\.whl"),
    ("check no_gpu_code.whl --profile h100-sxm", 2, "no GPU code"),
    ("check ops.tar.gz --profile t4", 1, r"libops\.so"),
    ("check env --profile h100-sxm", 0),
    ("check env --profile t4", 3, r"libextra\.so"),
    ("admit env --profile t4", 3, r"libextra\.so"),
    ("check env --profile t4 --ignore '*/extra/*'", 0, "!libextra"),
    ("check env --profile t4 --require '*/extra/*'", 1, r"libextra\.so"),
    ("check env --profile t4 --require '*/extar/*'", 2, "no part"),
    ("check oci_image --profile t4", 0, "!libold"),
    ("check docker_image.tar --profile t4", 1, r"libold\.so"),
    ("check env.saved --profile t4", 3, r"libextra\.so"),
    ("check env.saved --profile t4 --ignore '*/extra/*'", 0),
    (
        "check after --baseline before.saved --profile h100-sxm",
        1,
        r"\btile\b",
        "registers",
        "!gemm",
    ),
    ("check after --baseline after.saved --profile h100-sxm", 0),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    shutil.copytree(SHIPPED, folder, dirs_exist_ok=True)
    wheel = zipped({"ops/__init__.py": "", "ops/_C.so": FROM_80})
    linked = {"lib/libops.so.1": FROM_80, "lib/libops.so": (tarfile.SYMTYPE, "libops.so.1")}
    layers = [
        tar({"opt/libops.so": FROM_80, "opt/libold.so": FROM_80}),
        tar({"opt/libops.so": EVERYWHERE, "opt/.wh.libold.so": b""}),
    ]
    packages = {"main/libmain.so": EVERYWHERE, "extra/libextra.so": FROM_80, "notes.txt": b"text"}
    contents = {
        "ops.whl": wheel,
        "cut.whl": wheel[: len(wheel) // 2],
        "no_gpu_code.whl": zipped({"plain/__init__.py": ""}),
        "ops.tar.gz": gzip.compress(tar(linked)),
        "env/lib/site-packages": packages,
        "oci_image": oci_image(*layers),
        "docker_image.tar": docker_archive(*reversed(layers)),
    }
    write(folder, contents)
    shutil.copy("/bin/true", folder / "env")
    (folder / "env/loop").symlink_to(".")
    (folder / "env/dangling").symlink_to("missing")
    for name in ("env", "before", "after"):
        assert cli("check", name, "--save", f"{name}.saved", cwd=folder).returncode == 0
    return folder


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_the_answer_is_right(files, case):
    command, status, *patterns = case
    done = cli(*shlex.split(command), cwd=files)
    said = done.stdout + done.stderr
    assert done.returncode == status, said
    for pattern in patterns:
        assert bool(re.search(pattern.removeprefix("!"), said)) != pattern.startswith("!"), said
